test_units_SOURCES += test/coll/steps_test.cpp
EXTRA_DIST += %D%/tests.cmake
