EXTRA_DIST += %D%/test_hangs.py %D%/tests.cmake

check_PROGRAMS += test/mpi/tools/cases
test_mpi_tools_cases_SOURCES = %D%/events.cpp %D%/stuck.cpp %D%/variables.cpp
test_mpi_tools_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_tools_cases_LDFLAGS = -no-install
