libcore_la_SOURCES += \
  %D%/abi_facts.cpp \
  %D%/interop.cpp
