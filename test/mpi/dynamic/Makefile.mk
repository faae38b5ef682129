check_PROGRAMS += test/mpi/dynamic/cases
test_mpi_dynamic_cases_SOURCES = \
  test/mpi/dynamic/bystander.cpp \
  test/mpi/dynamic/dead_member.cpp \
  test/mpi/dynamic/killed_client.cpp \
  test/mpi/dynamic/ports.cpp \
  test/mpi/dynamic/shared_windows.cpp \
  test/mpi/dynamic/spawn.cpp \
  test/mpi/dynamic/support.cpp \
  test/mpi/dynamic/support.hpp
test_mpi_dynamic_cases_LDADD = $(MPI_TEST_LIBS)
test_mpi_dynamic_cases_LDFLAGS = -no-install
EXTRA_DIST += \
  test/mpi/dynamic/hosts_test.py \
  test/mpi/dynamic/jobs.py \
  test/mpi/dynamic/one_host_test.py \
  test/mpi/dynamic/tests.cmake
