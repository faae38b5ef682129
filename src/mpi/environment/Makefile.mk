libcore_la_SOURCES += \
  src/mpi/environment/abort.cpp \
  src/mpi/environment/inquiry.cpp \
  src/mpi/environment/lifetime.cpp \
  src/mpi/environment/memory.cpp \
  src/mpi/environment/state.hpp
