libcore_la_SOURCES += \
  src/mpi/environment/inquiry.cpp \
  src/mpi/environment/lifetime.cpp \
  src/mpi/environment/lifetime.hpp \
  src/mpi/environment/memory.cpp
