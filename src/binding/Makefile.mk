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
  %D%/generated/attributes.cpp \
  %D%/generated/collective.cpp \
  %D%/generated/communicator.cpp \
  %D%/generated/datatype.cpp \
  %D%/generated/dynamic.cpp \
  %D%/generated/environment.cpp \
  %D%/generated/errors.cpp \
  %D%/generated/group.cpp \
  %D%/generated/info.cpp \
  %D%/generated/interop.cpp \
  %D%/generated/io.cpp \
  %D%/generated/partitioned.cpp \
  %D%/generated/pt2pt.cpp \
  %D%/generated/rma.cpp \
  %D%/generated/session.cpp \
  %D%/generated/stream.cpp \
  %D%/generated/tools.cpp \
  %D%/generated/topology.cpp
API_CHAPTERS = $(basename $(notdir $(API_ENTRY_POINTS)))
API_TABLE = $(API_CHAPTERS:%=maint/api/%.txt) maint/api/standard_abi.def

nodist_libcore_la_SOURCES = $(API_ENTRY_POINTS)
libcore_la_SOURCES += \
  src/binding/call_locks.cpp \
  src/binding/call_locks.hpp \
  src/binding/entry.cpp \
  src/binding/entry.hpp

# Each ABI's library is the same core under its own exported functions.
nodist_lib_libmpi_la_SOURCES = %D%/generated/native_exports.cpp
lib_libmpi_la_LDFLAGS += -Wl,--version-script=$(srcdir)/src/binding/exports.map
EXTRA_lib_libmpi_la_DEPENDENCIES = src/binding/exports.map

lib_LTLIBRARIES += lib/libmpi_abi.la
nodist_lib_libmpi_abi_la_SOURCES = %D%/generated/standard_exports.cpp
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
  -Wl,--version-script=%D%/generated/standard_exports.map

EXTRA_DIST += $(API_TABLE) $(API_GENERATOR) src/binding/exports.map

# Make updates an included file before anything else, so even a single object finds its headers.
-include src/api/stamp
src/api/stamp: $(API_TABLE) $(API_GENERATOR) src/include/tern/mpi_defs.h
	$(AM_V_GEN)$(PYTHON) -B $(srcdir)/maint/generator/generate.py $(srcdir)/maint/api src
	@touch $@

CLEANFILES += $(API_CHAPTERS:%=src/api/%.hpp) src/api/stamp %D%/generated/*.[ch]pp \
  %D%/generated/*.map src/include/tern/mpi_functions.h src/include/tern/abi/mpi.h
