check_PROGRAMS += test/mpi/partitioned/cases
test_mpi_partitioned_cases_SOURCES = \
  test/mpi/partitioned/partitioned.cpp
test_mpi_partitioned_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_partitioned_cases_LDFLAGS = -no-install
EXTRA_DIST += \
  test/mpi/partitioned/tests.cmake
