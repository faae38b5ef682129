check_PROGRAMS += test/mpi/rma/cases
test_mpi_rma_cases_SOURCES = \
  test/mpi/rma/conditions.cpp \
  test/mpi/rma/objects.cpp \
  test/mpi/rma/operations.cpp \
  test/mpi/rma/own_memory.cpp \
  test/mpi/rma/synchronisation.cpp \
  test/mpi/rma/threads.cpp \
  test/mpi/rma/windows.hpp
test_mpi_rma_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_rma_cases_LDFLAGS = -no-install
test_units_SOURCES += test/mpi/rma/batch_test.cpp
EXTRA_DIST += test/mpi/rma/tests.cmake
