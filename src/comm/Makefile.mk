libcore_la_SOURCES += \
  src/comm/error_handler.cpp \
  src/comm/error_handler.hpp \
  src/comm/info.cpp \
  src/comm/info.hpp
