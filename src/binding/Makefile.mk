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
  maint/api/tools.txt \
  maint/api/topology.txt
API_GENERATOR = \
  maint/generator/c_syntax.py \
  maint/generator/conversion.py \
  maint/generator/emit.py \
  maint/generator/generate.py \
  maint/generator/kinds.py \
  maint/generator/table.py
nodist_lib_libmpi_la_SOURCES = \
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
  src/api/partitioned.cpp \
  src/api/pt2pt.cpp \
  src/api/session.cpp \
  src/api/topology.cpp

lib_libmpi_la_SOURCES += \
  src/binding/entry.cpp \
  src/binding/entry.hpp \
  src/binding/interop.cpp
lib_libmpi_la_LDFLAGS += -Wl,--version-script=$(srcdir)/src/binding/exports.map
EXTRA_lib_libmpi_la_DEPENDENCIES = src/binding/exports.map
EXTRA_DIST += $(API_TABLE) $(API_GENERATOR) src/binding/exports.map

# Make updates an included file before anything else, so even a single object finds its headers.
-include src/api/stamp
src/api/stamp: $(API_TABLE) $(API_GENERATOR)
	$(AM_V_GEN)$(PYTHON) -B $(srcdir)/maint/generator/generate.py $(srcdir)/maint/api src
	@touch $@

CLEANFILES += $(nodist_lib_libmpi_la_SOURCES) $(nodist_lib_libmpi_la_SOURCES:.cpp=.hpp) \
  src/api/built.txt src/api/stamp src/include/tern/mpi_functions.h
