libcore_la_SOURCES += \
  src/mpi/info/info.cpp
