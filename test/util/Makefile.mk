EXTRA_DIST += %D%/tests.cmake
test_units_SOURCES += %D%/util_test.cpp
