check_PROGRAMS += test/mpi/collective/cases
test_mpi_collective_cases_SOURCES = \
  test/mpi/collective/behavior.cpp \
  test/mpi/collective/mismatches.cpp \
  test/mpi/collective/movement.cpp \
  test/mpi/collective/neighbors.cpp \
  test/mpi/collective/reductions.cpp \
  test/mpi/collective/threads.cpp \
  test/mpi/collective/trials.cpp \
  test/mpi/collective/trials.hpp
test_mpi_collective_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_collective_cases_LDFLAGS = -no-install
EXTRA_DIST += %D%/tests.cmake
