libcore_la_SOURCES += src/mpi/dynamic/parent.hpp
