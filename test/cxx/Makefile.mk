EXTRA_DIST += %D%/program.cc %D%/test_cxx.py %D%/tests.cmake
