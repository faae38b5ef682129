EXTRA_DIST += %D%/tests.cmake
check_PROGRAMS += test/mpi/pt2pt/cases
test_mpi_pt2pt_cases_SOURCES = \
  test/mpi/pt2pt/channels.cpp \
  test/mpi/pt2pt/held.cpp \
  test/mpi/pt2pt/matching.cpp \
  test/mpi/pt2pt/messages.hpp \
  test/mpi/pt2pt/queues.cpp \
  test/mpi/pt2pt/requests.cpp \
  test/mpi/pt2pt/threads.cpp \
  test/mpi/pt2pt/threads.hpp \
  test/mpi/pt2pt/transfers.cpp
test_mpi_pt2pt_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_pt2pt_cases_LDFLAGS = -no-install

check_PROGRAMS += examples/paced_progress
examples_paced_progress_LDADD = lib/libmpi.la
examples_paced_progress_LDFLAGS = -no-install
