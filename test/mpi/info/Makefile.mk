EXTRA_DIST += %D%/tests.cmake

check_PROGRAMS += test/mpi/info/cases
test_mpi_info_cases_SOURCES = %D%/info.cpp
test_mpi_info_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_info_cases_LDFLAGS = -no-install
