check_PROGRAMS += test/mpi/session/cases
test_mpi_session_cases_SOURCES = \
  test/mpi/session/sessions.cpp
test_mpi_session_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_session_cases_LDFLAGS = -no-install
EXTRA_DIST += test/mpi/session/tests.cmake
