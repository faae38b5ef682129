check_PROGRAMS += test/mpi/attributes/cases
test_mpi_attributes_cases_SOURCES = \
  test/mpi/attributes/attributes.cpp
test_mpi_attributes_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_attributes_cases_LDFLAGS = -no-install
EXTRA_DIST += test/mpi/attributes/tests.cmake
