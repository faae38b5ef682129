EXTRA_DIST += %D%/tests.cmake %D%/test_compare.py
