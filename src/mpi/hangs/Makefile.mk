libcore_la_SOURCES += \
  %D%/answer.cpp \
  %D%/answer.hpp \
  %D%/call_site.cpp \
  %D%/call_site.hpp \
  %D%/items.cpp \
  %D%/items.hpp
