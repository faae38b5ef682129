FORTRAN_GENERATOR = \
  maint/generator/fortran_arguments.py \
  maint/generator/fortran_constants.py \
  maint/generator/fortran_entries.py \
  maint/generator/fortran_interfaces.py \
  maint/generator/fortran_procedures.py \
  maint/generator/generate_fortran.py \
  %D%/mpif_own.inc \
  %D%/mpif_shared.inc
EXTRA_DIST += $(FORTRAN_GENERATOR) %D%/callbacks.F90 %D%/exports.map %D%/sizeof.def

if WITH_FORTRAN
FORTRAN_INCLUDES = %D%/constants.inc %D%/handles.inc %D%/mpi.inc %D%/mpi_f08.inc \
  %D%/operator_interfaces.inc %D%/operators.inc
FORTRAN_PUBLIC = %D%/mpif.h %D%/mpi.mod %D%/mpi_f08.mod
nodist_include_HEADERS = $(FORTRAN_PUBLIC)

lib_LTLIBRARIES += lib/libtern-blocks.la
lib_libtern_blocks_la_SOURCES = %D%/blocks.cpp %D%/blocks.hpp
lib_libtern_blocks_la_CXXFLAGS = -std=c++20 $(WARNING_FLAGS)
lib_libtern_blocks_la_LDFLAGS = -version-info 12:0:0 $(MPI_LIBRARY_FLAGS)

lib_LTLIBRARIES += lib/libmpifort.la
nodist_lib_libmpifort_la_SOURCES = %D%/entry_points.cpp
lib_libmpifort_la_SOURCES = \
  %D%/alias.hpp \
  %D%/attributes.cpp \
  %D%/callbacks.cpp \
  %D%/callbacks.hpp \
  %D%/cells.cpp \
  %D%/cells.hpp \
  %D%/copies.cpp \
  %D%/copies.hpp \
  %D%/entry.hpp \
  %D%/layout.cpp \
  %D%/layout.hpp \
  %D%/modules.F90 \
  %D%/mpich_modules.cpp \
  %D%/predefined.cpp \
  %D%/sections.cpp \
  %D%/sections.hpp \
  %D%/sentinels.cpp \
  %D%/sentinels.hpp \
  %D%/text.cpp \
  %D%/text.hpp
# Link-time optimisation would part the aliases from their functions.
lib_libmpifort_la_CXXFLAGS = -std=c++20 -fno-exceptions $(WARNING_FLAGS)
lib_libmpifort_la_LDFLAGS = $(COMPANION_FLAGS) -Wl,--version-script=$(srcdir)/%D%/exports.map \
  -Wl,lib/.libs/libtern-blocks.so
EXTRA_lib_libmpifort_la_DEPENDENCIES = lib/libmpi.la lib/libtern-blocks.la %D%/exports.map
AM_FCFLAGS = -ffree-line-length-none -I%D% -J%D%

%D%/stamp: $(API_TABLE) $(API_GENERATOR) $(FORTRAN_GENERATOR) src/include/tern/mpi_defs.h
	$(AM_V_GEN)$(PYTHON) -B $(srcdir)/maint/generator/generate_fortran.py $(srcdir) %D%
	@touch $@
%D%/entry_points.cpp %D%/mpif.h $(FORTRAN_INCLUDES): %D%/stamp ;
%D%/modules.lo: $(FORTRAN_INCLUDES) %D%/callbacks.F90 %D%/sizeof.def
%D%/mpi.mod %D%/mpi_f08.mod: %D%/modules.lo ;

# See src/wrappers. Without interfaces, gfortran refuses calls whose buffers differ in type.
fortran_wrappers = wrapper mpifort mpifort Fortran FC '$(FC)'; \
  wrapper mpif77 mpifort Fortran F77 '$(FC) -fallow-argument-mismatch'; \
  fill "$(2)" tern.pc.in pkgconfig/tern-fort.pc 644 'mpifort -lmpi' -e 's|@HEADERS@||';
fortran_wrapper_files = "$(1)/mpifort" "$(1)/mpif77" "$(2)/pkgconfig/tern-fort.pc"
BIN_LINKS += mpif90:mpifort
LIB_LINKS += pkgconfig/mpi-fort.pc:tern-fort.pc pkgconfig/ompi-fort.pc:tern-fort.pc \
  $(patsubst %,lib%:libmpifort.so.12,fmpich.so mpichf90.so mpichfort.so mpichfort.so.12)
LINKED_LIBS += libmpifort.so libmpifort.so.12 libtern-blocks.so.12
LINKED_INCLUDES += $(FORTRAN_PUBLIC)

CLEANFILES += %D%/*.mod %D%/entry_points.cpp %D%/mpif.h %D%/stamp $(FORTRAN_INCLUDES)
endif
