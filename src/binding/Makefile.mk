API_TABLE = \
  maint/api/attributes.txt \
  maint/api/collective.txt \
  maint/api/communicator.txt \
  maint/api/datatype.txt \
  maint/api/dynamic.txt \
  maint/api/environment.txt \
  maint/api/errors.txt \
  maint/api/group.txt \
  maint/api/info.txt \
  maint/api/interop.txt \
  maint/api/io.txt \
  maint/api/partitioned.txt \
  maint/api/pt2pt.txt \
  maint/api/rma.txt \
  maint/api/session.txt \
  maint/api/standard_abi.def \
  maint/api/tools.txt \
  maint/api/topology.txt
API_GENERATOR = \
  maint/generator/c_syntax.py \
  maint/generator/conversion.py \
  maint/generator/emit.py \
  maint/generator/generate.py \
  maint/generator/kinds.py \
  maint/generator/standard_constants.py \
  maint/generator/standard_entries.py \
  maint/generator/table.py
API_ENTRY_POINTS = \
  src/api/attributes.cpp \
  src/api/collective.cpp \
  src/api/communicator.cpp \
  src/api/datatype.cpp \
  src/api/dynamic.cpp \
  src/api/environment.cpp \
  src/api/errors.cpp \
  src/api/group.cpp \
  src/api/info.cpp \
  src/api/interop.cpp \
  src/api/io.cpp \
  src/api/partitioned.cpp \
  src/api/pt2pt.cpp \
  src/api/rma.cpp \
  src/api/session.cpp \
  src/api/tools.cpp \
  src/api/topology.cpp

nodist_libcore_la_SOURCES = $(API_ENTRY_POINTS)
libcore_la_SOURCES += \
  src/binding/abi_facts.cpp \
  src/binding/entry.cpp \
  src/binding/entry.hpp \
  src/binding/interop.cpp

# Each ABI's library is the same core under its own exported functions.
nodist_lib_libmpi_la_SOURCES = src/api/native_exports.cpp
lib_libmpi_la_LDFLAGS += -Wl,--version-script=$(srcdir)/src/binding/exports.map
EXTRA_lib_libmpi_la_DEPENDENCIES = src/binding/exports.map

lib_LTLIBRARIES += lib/libmpi_abi.la
nodist_lib_libmpi_abi_la_SOURCES = src/api/standard_exports.cpp
lib_libmpi_abi_la_SOURCES = \
  src/binding/standard/adapters.cpp \
  src/binding/standard/adapters.hpp \
  src/binding/standard/arguments.cpp \
  src/binding/standard/arguments.hpp \
  src/binding/standard/callbacks.cpp \
  src/binding/standard/families.hpp \
  src/binding/standard/values.cpp \
  src/binding/standard/values.hpp
lib_libmpi_abi_la_LIBADD = libcore.la
lib_libmpi_abi_la_LDFLAGS = -version-info 1:0:0 $(MPI_LIBRARY_FLAGS) \
  -Wl,--version-script=src/api/standard_exports.map

EXTRA_DIST += $(API_TABLE) $(API_GENERATOR) src/binding/exports.map

# Make updates an included file before anything else, so even a single object finds its headers.
-include src/api/stamp
src/api/stamp: $(API_TABLE) $(API_GENERATOR) src/include/tern/mpi_defs.h
	$(AM_V_GEN)$(PYTHON) -B $(srcdir)/maint/generator/generate.py $(srcdir)/maint/api src
	@touch $@

CLEANFILES += $(API_ENTRY_POINTS) $(API_ENTRY_POINTS:.cpp=.hpp) src/api/stamp \
  src/api/native.hpp src/api/native_exports.cpp src/api/standard_values.hpp \
  src/api/standard_exports.cpp src/api/standard_exports.map src/include/tern/mpi_functions.h \
  src/include/tern/abi/mpi.h
