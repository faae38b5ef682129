EXTRA_DIST += %D%/tests.cmake
EXTRA_DIST += %D%/test_tern_info.py
