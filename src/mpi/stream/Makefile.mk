libcore_la_SOURCES += \
  src/mpi/stream/enqueue.cpp \
  src/mpi/stream/lifetime.cpp \
  src/mpi/stream/stream.cpp \
  src/mpi/stream/stream.hpp
