EXTRA_DIST += %D%/tests.cmake

check_PROGRAMS += test/leaks/cases
test_leaks_cases_SOURCES = %D%/chapters.cpp %D%/chapters.hpp %D%/leaks.cpp
test_leaks_cases_LDADD = $(MPI_TEST_LIBS)
test_leaks_cases_LDFLAGS = -no-install
