EXTRA_DIST += %D%/tests.cmake
