EXTRA_DIST += %D%/tests.cmake
test_units_SOURCES += %D%/settings_test.cpp
