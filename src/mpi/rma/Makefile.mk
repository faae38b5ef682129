libcore_la_SOURCES += \
  src/mpi/rma/window.hpp
