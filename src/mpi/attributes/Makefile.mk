libcore_la_SOURCES += \
  src/mpi/attributes/attributes.cpp \
  src/mpi/attributes/attributes.hpp \
  src/mpi/attributes/caching.cpp \
  src/mpi/attributes/keyval.cpp \
  src/mpi/attributes/keyval.hpp
