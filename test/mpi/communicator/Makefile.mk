check_PROGRAMS += test/mpi/communicator/cases
test_mpi_communicator_cases_SOURCES = \
  test/mpi/communicator/checks.hpp \
  test/mpi/communicator/groups.cpp \
  test/mpi/communicator/hardware.cpp \
  test/mpi/communicator/inter.cpp \
  test/mpi/communicator/intra.cpp \
  test/mpi/communicator/jobs.cpp \
  test/mpi/communicator/stress.cpp
test_mpi_communicator_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_communicator_cases_LDFLAGS = -no-install
EXTRA_DIST += test/mpi/communicator/tests.cmake
