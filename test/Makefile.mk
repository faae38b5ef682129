# Each folder lists its programs in a Makefile.mk and its tests in a tests.cmake.

EXTRA_DIST += test/harness/tests.cmake test/harness/leaks.supp

# GoogleTest units of the internals: one program, since each link optimises the whole core.
check_PROGRAMS += test/units
test_units_SOURCES =
test_units_LDADD = libcore.la $(GTEST_LIBS)
test_units_LDFLAGS = -no-install

# What a program of MPI test cases links.
check_LTLIBRARIES += test/libharness.la
test_libharness_la_SOURCES = test/harness/cases.cpp test/harness/cases.hpp
MPI_TEST_LIBS = test/libharness.la lib/libmpi.la

# The tests' own code need not be fast, and compiles in half the time so. UBSan is for the library's
# code, of which the programs of MPI cases include none.
TEST_SANITIZE = $(if $(findstring _cases.,$@),-fno-sanitize=undefined)
test/%.o: private CXXFLAGS += $(if $(SANITIZE),$(TEST_SANITIZE),-O1 -fno-lto)

CTEST_FLAGS = --output-on-failure
check-local:
	$(CTEST) $(CTEST_FLAGS)

distclean-local:
	rm -rf Testing

include test/util/Makefile.mk
include test/pmi/Makefile.mk
include test/datatype/Makefile.mk
include test/netmod/Makefile.mk
include test/mpid/Makefile.mk
include test/models/Makefile.mk
include test/stress/Makefile.mk
include test/leaks/Makefile.mk
include test/coll/Makefile.mk
include test/stats/Makefile.mk
include test/binding/Makefile.mk
include test/exhaustion/Makefile.mk
include test/fortran/Makefile.mk
include test/cxx/Makefile.mk
include test/pm/Makefile.mk
include test/tools/Makefile.mk
include test/bench/Makefile.mk
include test/gpu/Makefile.mk
include test/gpu/cases/Makefile.mk
include test/mpi/environment/Makefile.mk
include test/mpi/errors/Makefile.mk
include test/mpi/info/Makefile.mk
include test/mpi/memory/Makefile.mk
include test/mpi/io/Makefile.mk
include test/mpi/pt2pt/Makefile.mk
include test/mpi/datatype/Makefile.mk
include test/mpi/collective/Makefile.mk
include test/mpi/communicator/Makefile.mk
include test/mpi/attributes/Makefile.mk
include test/mpi/session/Makefile.mk
include test/mpi/tools/Makefile.mk
include test/mpi/topology/Makefile.mk
include test/mpi/dynamic/Makefile.mk
include test/mpi/partitioned/Makefile.mk
include test/mpi/rma/Makefile.mk
