check_PROGRAMS += test/mpi/topology/cases
test_mpi_topology_cases_SOURCES = \
  test/mpi/topology/cartesian.cpp \
  test/mpi/topology/graphs.cpp
test_mpi_topology_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_topology_cases_LDFLAGS = -no-install
EXTRA_DIST += test/mpi/topology/tests.cmake
