test_units_SOURCES += test/coll/rotation_test.cpp test/coll/steps_test.cpp
EXTRA_DIST += %D%/tests.cmake
