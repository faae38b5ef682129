libcore_la_SOURCES += \
  src/mpi/communicator/construct.cpp \
  src/mpi/communicator/construct.hpp \
  src/mpi/communicator/draft.cpp \
  src/mpi/communicator/draft.hpp \
  src/mpi/communicator/duplicate.cpp \
  src/mpi/communicator/from_groups.cpp \
  src/mpi/communicator/groups.cpp \
  src/mpi/communicator/hardware.cpp \
  src/mpi/communicator/hints.cpp \
  src/mpi/communicator/hints.hpp \
  src/mpi/communicator/intercomm.cpp \
  src/mpi/communicator/intercomm.hpp \
  src/mpi/communicator/lanes.cpp \
  src/mpi/communicator/lanes.hpp \
  src/mpi/communicator/lifetime.cpp \
  src/mpi/communicator/lifetime.hpp \
  src/mpi/communicator/meeting.cpp \
  src/mpi/communicator/meeting.hpp \
  src/mpi/communicator/process_sets.cpp \
  src/mpi/communicator/process_sets.hpp \
  src/mpi/communicator/queries.cpp \
  src/mpi/communicator/ties.cpp \
  src/mpi/communicator/ties.hpp \
  src/mpi/communicator/world.cpp \
  src/mpi/communicator/world.hpp
