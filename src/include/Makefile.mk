include_HEADERS = src/include/mpi.h
pkginclude_HEADERS = src/include/tern/mpi_defs.h src/include/tern/netmod.hpp
nodist_pkginclude_HEADERS = src/include/tern/mpi_functions.h
