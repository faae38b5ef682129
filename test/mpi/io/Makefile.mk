EXTRA_DIST += %D%/tests.cmake

check_PROGRAMS += test/mpi/io/cases
test_mpi_io_cases_SOURCES = %D%/failures.cpp %D%/files.cpp %D%/network.cpp %D%/overlap.cpp %D%/pipes.cpp \
  %D%/representations.cpp %D%/sharing.cpp %D%/stand_in.cpp %D%/stand_in.hpp \
  %D%/support.cpp %D%/support.hpp %D%/views.cpp
test_mpi_io_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_io_cases_LDFLAGS = -no-install
