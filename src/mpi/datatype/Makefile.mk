libcore_la_SOURCES += \
  src/mpi/datatype/arrays.cpp \
  src/mpi/datatype/constructors.cpp \
  src/mpi/datatype/inquiry.cpp \
  src/mpi/datatype/matching.cpp \
  src/mpi/datatype/operations.cpp \
  src/mpi/datatype/pack.cpp \
  src/mpi/datatype/recorder.hpp \
  src/mpi/datatype/status.cpp \
  src/mpi/datatype/status.hpp
