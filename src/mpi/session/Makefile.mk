libcore_la_SOURCES += \
  src/mpi/session/process_sets.cpp \
  src/mpi/session/session.cpp
