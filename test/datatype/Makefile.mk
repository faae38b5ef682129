EXTRA_DIST += %D%/tests.cmake
test_units_SOURCES += test/datatype/engine_test.cpp test/datatype/kernels_test.cpp
