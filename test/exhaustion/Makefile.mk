EXTRA_DIST += %D%/tests.cmake %D%/test_exhaustion.py

check_PROGRAMS += test/exhaustion/cases
test_exhaustion_cases_SOURCES = %D%/cases.cpp %D%/shortage.cpp %D%/shortage.hpp \
  test/leaks/chapters.cpp
test_exhaustion_cases_LDADD = $(MPI_TEST_LIBS)
test_exhaustion_cases_LDFLAGS = -no-install
