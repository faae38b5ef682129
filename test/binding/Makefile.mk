EXTRA_DIST += \
  %D%/host.c \
  %D%/ring.c \
  %D%/support.py \
  %D%/test_builds.py \
  %D%/test_library.py \
  %D%/test_maint.py \
  %D%/test_mpich_abi.py \
  %D%/test_wrappers.py \
  %D%/tests.cmake

check_PROGRAMS += test/binding/cases
test_binding_cases_SOURCES = %D%/arguments.cpp %D%/interop.cpp
test_binding_cases_LDADD = $(MPI_TEST_LIBS)
test_binding_cases_LDFLAGS = -no-install

check_PROGRAMS += test/binding/standard/cases
test_binding_standard_cases_SOURCES = test/harness/cases.cpp %D%/standard/callbacks.cpp \
  %D%/standard/objects.cpp %D%/standard/values.cpp
# maint/lint.mk merges every program's CPPFLAGS, so this one's header is chosen in its CXXFLAGS.
test_binding_standard_cases_CXXFLAGS = $(AM_CXXFLAGS) -include src/include/tern/abi/mpi.h
test_binding_standard_cases_LDADD = lib/libmpi_abi.la
test_binding_standard_cases_LDFLAGS = -no-install
