EXTRA_DIST += %D%/tests.cmake %D%/test_kills.py
check_PROGRAMS += test/stress/cases
test_stress_cases_SOURCES = \
  test/stress/random_program.cpp \
  test/stress/random_program.hpp \
  test/stress/runs.cpp
test_stress_cases_LDADD = $(MPI_TEST_LIBS)
test_stress_cases_LDFLAGS = -no-install
