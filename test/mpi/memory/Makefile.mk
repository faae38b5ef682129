EXTRA_DIST += %D%/tests.cmake
check_PROGRAMS += test/mpi/memory/cases
test_mpi_memory_cases_SOURCES = %D%/heap.cpp %D%/measures.hpp
test_mpi_memory_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_memory_cases_LDFLAGS = -no-install
