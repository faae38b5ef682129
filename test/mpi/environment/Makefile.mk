EXTRA_DIST += %D%/tests.cmake
check_PROGRAMS += test/mpi/environment/cases
test_mpi_environment_cases_SOURCES = test/mpi/environment/environment.cpp
test_mpi_environment_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_environment_cases_LDFLAGS = -no-install
