libcore_la_SOURCES += \
  src/mpi/topology/balance.cpp \
  src/mpi/topology/balance.hpp \
  src/mpi/topology/cartesian.cpp \
  src/mpi/topology/common.cpp \
  src/mpi/topology/common.hpp \
  src/mpi/topology/distributed.cpp \
  src/mpi/topology/graph.cpp
