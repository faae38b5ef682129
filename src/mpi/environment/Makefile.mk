libcore_la_SOURCES += \
  src/mpi/environment/abort.cpp \
  src/mpi/environment/file_buffers.cpp \
  src/mpi/environment/file_buffers.hpp \
  src/mpi/environment/inquiry.cpp \
  src/mpi/environment/lifetime.cpp \
  src/mpi/environment/memory.cpp \
  src/mpi/environment/state.hpp \
  src/mpi/environment/streams.cpp \
  src/mpi/environment/streams.hpp
