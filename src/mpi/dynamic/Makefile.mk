libcore_la_SOURCES += \
  src/mpi/dynamic/connect.cpp \
  src/mpi/dynamic/dial.cpp \
  src/mpi/dynamic/dial.hpp \
  src/mpi/dynamic/disconnect.cpp \
  src/mpi/dynamic/handshake.hpp \
  src/mpi/dynamic/introduce.cpp \
  src/mpi/dynamic/introduce.hpp \
  src/mpi/dynamic/name_board.cpp \
  src/mpi/dynamic/name_board.hpp \
  src/mpi/dynamic/names.cpp \
  src/mpi/dynamic/parent.hpp \
  src/mpi/dynamic/port.cpp \
  src/mpi/dynamic/port.hpp \
  src/mpi/dynamic/port_name.cpp \
  src/mpi/dynamic/port_name.hpp \
  src/mpi/dynamic/shutdown.hpp \
  src/mpi/dynamic/spawn.cpp \
  src/mpi/dynamic/stream.cpp \
  src/mpi/dynamic/stream.hpp
