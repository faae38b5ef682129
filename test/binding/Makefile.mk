EXTRA_DIST += \
  %D%/ring.c \
  %D%/support.py \
  %D%/test_library.py \
  %D%/test_maint.py \
  %D%/test_mpich_abi.py \
  %D%/test_wrappers.py \
  %D%/tests.cmake

check_PROGRAMS += test/binding/cases
test_binding_cases_SOURCES = %D%/arguments.cpp %D%/interop.cpp
test_binding_cases_LDADD = $(MPI_TEST_LIBS)
test_binding_cases_LDFLAGS = -no-install
