EXTRA_DIST += %D%/test_fatal.py %D%/tests.cmake

check_PROGRAMS += test/mpi/errors/cases
test_mpi_errors_cases_SOURCES = %D%/codes.cpp %D%/fatal.cpp %D%/handlers.cpp
test_mpi_errors_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_errors_cases_LDFLAGS = -no-install
