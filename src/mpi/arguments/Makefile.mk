libcore_la_SOURCES += \
  src/mpi/arguments/abi_traits.hpp \
  src/mpi/arguments/checks.cpp \
  src/mpi/arguments/checks.hpp \
  src/mpi/arguments/environment_info.cpp \
  src/mpi/arguments/environment_info.hpp \
  src/mpi/arguments/handles.cpp \
  src/mpi/arguments/handles.hpp \
  src/mpi/arguments/names.hpp
