EXTRA_DIST += %D%/tests.cmake %D%/test_limits.py %D%/test_malloc.py %D%/reachable.c
check_PROGRAMS += test/mpi/memory/cases test/mpi/memory/footprint
test_mpi_memory_cases_SOURCES = %D%/blocks.hpp %D%/defined.cpp %D%/heap.cpp %D%/malloc.cpp \
  %D%/malloc_forks.cpp %D%/measures.hpp %D%/slabs.cpp %D%/watched.cpp
test_mpi_memory_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_memory_cases_LDFLAGS = -no-install
test_mpi_memory_footprint_SOURCES = bench/footprint.c
test_mpi_memory_footprint_LDADD = lib/libmpi.la
test_mpi_memory_footprint_LDFLAGS = -no-install
