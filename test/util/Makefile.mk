EXTRA_DIST += %D%/tests.cmake
test_units_SOURCES += %D%/containers_test.cpp %D%/util_test.cpp
