libcore_la_SOURCES += \
  src/mpi/collective/arguments.cpp \
  src/mpi/collective/arguments.hpp \
  src/mpi/collective/movement.cpp \
  src/mpi/collective/neighborhood.cpp \
  src/mpi/collective/reduction.cpp
