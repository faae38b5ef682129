libcore_la_SOURCES += \
  src/mpi/errors/abort.cpp \
  src/mpi/errors/abort.hpp \
  src/mpi/errors/classes.def \
  src/mpi/errors/codes.cpp \
  src/mpi/errors/codes.hpp \
  src/mpi/errors/file_buffers.cpp \
  src/mpi/errors/file_buffers.hpp \
  src/mpi/errors/handlers.cpp \
  src/mpi/errors/handlers.hpp \
  src/mpi/errors/out_of_memory.cpp \
  src/mpi/errors/raise.cpp \
  src/mpi/errors/raise.hpp \
  src/mpi/errors/streams.cpp \
  src/mpi/errors/streams.hpp
