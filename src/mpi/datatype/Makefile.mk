libcore_la_SOURCES += \
  src/mpi/datatype/status.hpp
