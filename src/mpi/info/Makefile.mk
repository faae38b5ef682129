libcore_la_SOURCES += \
  src/mpi/info/environment.cpp \
  src/mpi/info/environment.hpp \
  src/mpi/info/info.cpp
