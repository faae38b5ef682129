libbase_la_SOURCES += \
  src/util/attribute.hpp \
  src/util/bytes.hpp \
  src/util/cgroup.cpp \
  src/util/cgroup.hpp \
  src/util/clock.hpp \
  src/util/counted.hpp \
  src/util/cpu.hpp \
  src/util/cpu_limits.cpp \
  src/util/cpu_limits.hpp \
  src/util/descriptor.hpp \
  src/util/error.cpp \
  src/util/error.hpp \
  src/util/handle.hpp \
  src/util/integers.hpp \
  src/util/list.hpp \
  src/util/memory_limits.cpp \
  src/util/memory_limits.hpp \
  src/util/parse.cpp \
  src/util/parse.hpp \
  src/util/secret.cpp \
  src/util/secret.hpp \
  src/util/shared_library.hpp \
  src/util/topology.cpp \
  src/util/topology.hpp \
  src/util/settings.cpp \
  src/util/settings.hpp \
  src/util/settings_table.def
libbase_la_SOURCES += src/util/unix_socket.cpp src/util/unix_socket.hpp
