libcore_la_SOURCES += \
  %D%/catalogue.hpp \
  %D%/categories.cpp \
  %D%/control.cpp \
  %D%/entry.hpp \
  %D%/event_types.cpp \
  %D%/events.cpp \
  %D%/lifetime.cpp \
  %D%/performance.cpp \
  %D%/support.cpp \
  %D%/support.hpp \
  %D%/transfer_event.cpp \
  %D%/transfer_event.hpp
