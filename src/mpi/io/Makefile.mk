libcore_la_SOURCES += \
  src/mpi/io/file.hpp \
  src/mpi/io/handle.cpp \
  src/mpi/io/handle.hpp
