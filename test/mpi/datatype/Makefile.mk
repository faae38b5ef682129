EXTRA_DIST += %D%/tests.cmake
check_PROGRAMS += test/mpi/datatype/cases
test_mpi_datatype_cases_SOURCES = \
  test/mpi/datatype/constructors.cpp \
  test/mpi/datatype/data.cpp \
  test/mpi/datatype/messages.cpp \
  test/mpi/datatype/types.hpp
test_mpi_datatype_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_datatype_cases_LDFLAGS = -no-install
