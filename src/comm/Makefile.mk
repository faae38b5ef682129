libcore_la_SOURCES += \
  src/comm/comm_owner.hpp \
  src/comm/error_handler.cpp \
  src/comm/error_handler.hpp \
  src/comm/info.cpp \
  src/comm/info.hpp
libcore_la_SOURCES += \
  src/comm/comm.hpp \
  src/comm/group.cpp src/comm/group.hpp \
  src/comm/part.hpp \
  src/comm/session.hpp \
  src/comm/topology.hpp
