# One non-recursive build. Each folder lists its files in a Makefile.mk.

ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/src/include -Isrc -Isrc/include -I$(srcdir)/test \
  $(FMT_CFLAGS) $(HWLOC_CFLAGS) $(JSON_CFLAGS)
AM_CFLAGS = $(WARNING_FLAGS)
# Pairing scalar stores into vectors costs the message path more instructions than it saves.
AM_CXXFLAGS = -std=c++20 -pthread -fvisibility=hidden -fvisibility-inlines-hidden -fno-plt \
  -fopenmp-simd -fno-tree-slp-vectorize $(WARNING_FLAGS) $(LTO_FLAGS)

# How maint/units.mk groups the sources for link-time optimisation. Each of these folders is
# compiled with its sub-folders.
JOINED_FOLDERS = src/coll/ src/mpid/ch3/ src/netmod/ src/pm/
# Each ABI's library repeats the optimisation. These files gain nothing by it, as their work is
# rare, is system calls or is reached through pointers, so their code is generated once.
FINAL_FILES = src/netmod/% src/datatype/kernels.cpp \
  $(foreach name,attributes datatype group info io stream tools topology,src/mpi/$(name)/% \
    src/binding/generated/$(name).cpp) \
  $(patsubst %,src/mpi/communicator/%.cpp,construct draft duplicate from_groups groups hardware \
    intercomm meeting process_sets)
# Likewise, and no transfer runs through them, so they are also optimised less.
COLD_FILES = src/pm/% src/pmi/% src/stats/report/% src/tools/% \
  $(foreach name,dynamic errors hangs session,src/mpi/$(name)/% \
    src/binding/generated/$(name).cpp) \
  $(patsubst %,src/util/%.cpp,cgroup controls cpu_limits error forks memory_limits parse secret \
    settings shared_library topology unix_socket)

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md LICENSE README.md docs
bin_PROGRAMS =
bin_SCRIPTS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
pkglib_LTLIBRARIES =
nobase_include_HEADERS =
dist_man_MANS =

# libbase is what the launcher shares with the library; libcore is what both ABIs share.
noinst_LTLIBRARIES = libbase.la libcore.la
libbase_la_SOURCES =
libbase_la_LIBADD = $(FMT_LIBS)
libcore_la_SOURCES =
libcore_la_LIBADD = libbase.la

# The build tree has the installed layout, so bin/mpicc and bin/mpiexec work in place.
lib_LTLIBRARIES = lib/libmpi.la
lib_libmpi_la_SOURCES =
lib_libmpi_la_LIBADD = libcore.la
# MPI's state and exit handlers must outlast a dlclose.
MPI_LIBRARY_FLAGS = -Wl,--no-undefined -Wl,--as-needed -Wl,-z,nodelete
lib_libmpi_la_LDFLAGS = -version-info 12:0:0 $(MPI_LIBRARY_FLAGS)
# For other languages' libraries. If libtool saw their need of libmpi, it would record a fixed path.
COMPANION_FLAGS = $(MPI_LIBRARY_FLAGS) -version-info 12:0:0 -Wl,lib/.libs/libmpi.so \
  -Wl,-rpath,'$$ORIGIN' -Wl,--enable-new-dtags

include src/include/Makefile.mk
include src/util/Makefile.mk
include src/pmi/Makefile.mk
include src/gpu/Makefile.mk
include src/datatype/Makefile.mk
include src/netmod/Makefile.mk
include src/mpid/Makefile.mk
include src/comm/Makefile.mk
include src/coll/Makefile.mk
include src/stats/Makefile.mk
include src/mpi/Makefile.mk
include src/binding/Makefile.mk
include src/wrappers/Makefile.mk
include src/fortran/Makefile.mk
include src/cxx/Makefile.mk
include src/malloc/Makefile.mk
include src/pm/Makefile.mk
include src/tools/Makefile.mk
include maint/Makefile.mk
include bench/Makefile.mk
include test/Makefile.mk

# Last, and as a variable: make must read it after all these lists and before Automake's rules.
READ_UNITS := $(eval include $(srcdir)/maint/units.mk)
