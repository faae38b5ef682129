include_HEADERS = src/include/mpi.h
pkginclude_HEADERS = src/include/tern/mpi_defs.h src/include/tern/netmod.hpp
nodist_pkginclude_HEADERS = src/include/tern/mpi_functions.h
standard_includedir = $(pkgincludedir)/abi
nodist_standard_include_HEADERS = src/include/tern/abi/mpi.h
