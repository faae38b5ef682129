include_HEADERS = src/include/mpi.h src/include/mpi-ext.h
pkginclude_HEADERS = src/include/tern/mpi_defs.h src/include/tern/netmod.hpp
nodist_pkginclude_HEADERS = src/include/tern/mpi_functions.h
standard_includedir = $(pkgincludedir)/abi
standard_include_HEADERS = src/include/mpi-ext.h
nodist_standard_include_HEADERS = src/include/tern/abi/mpi.h
