libcore_la_SOURCES += src/mpi/attributes/attributes.hpp
