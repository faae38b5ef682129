libcore_la_SOURCES += \
  src/mpi/session/process_sets.cpp \
  src/mpi/session/process_sets.hpp \
  src/mpi/session/session.cpp
