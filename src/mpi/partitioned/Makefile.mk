libcore_la_SOURCES += \
  src/mpi/partitioned/calls.cpp \
  src/mpi/partitioned/operation.cpp \
  src/mpi/partitioned/operation.hpp \
  src/mpi/partitioned/pairing.cpp \
  src/mpi/partitioned/pairing.hpp
