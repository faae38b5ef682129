libcore_la_SOURCES += \
  src/mpi/memory/kinds.cpp \
  src/mpi/memory/kinds.hpp \
  src/mpi/memory/slab.hpp
