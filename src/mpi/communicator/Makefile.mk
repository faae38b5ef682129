libcore_la_SOURCES += \
  src/mpi/communicator/intercomm.hpp \
  src/mpi/communicator/lifetime.hpp \
  src/mpi/communicator/world.hpp
