# The wire protocol, which the launcher shares.
libbase_la_SOURCES += \
  src/pmi/connection.cpp \
  src/pmi/connection.hpp \
  src/pmi/host_memory.cpp \
  src/pmi/host_memory.hpp \
  src/pmi/message.cpp \
  src/pmi/message.hpp \
  src/pmi/own_process.cpp \
  src/pmi/own_process.hpp \
  src/pmi/process_mapping.cpp \
  src/pmi/process_mapping.hpp \
  src/pmi/report.cpp \
  src/pmi/report.hpp \
  src/pmi/ticket.cpp \
  src/pmi/ticket.hpp

AM_CPPFLAGS += $(PMIX_CFLAGS)
libcore_la_SOURCES += \
  src/pmi/client.hpp \
  src/pmi/own_launcher.cpp \
  src/pmi/own_launcher.hpp \
  src/pmi/early_binding.cpp \
  src/pmi/join.cpp \
  src/pmi/pmi1_store.cpp \
  src/pmi/pmix_store.cpp \
  src/pmi/proxy_client.cpp \
  src/pmi/proxy_client.hpp \
  src/pmi/store.hpp \
  src/pmi/store_client.cpp \
  src/pmi/survey.cpp \
  src/pmi/survey.hpp
