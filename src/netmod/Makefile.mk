# A library of its own, so that the conformance suite needs nothing above it.
noinst_LTLIBRARIES += libnetmod.la
libcore_la_LIBADD += libnetmod.la
libnetmod_la_CPPFLAGS = $(AM_CPPFLAGS) -DTERN_PLUGIN_FOLDER='"$(pkglibdir)"'
libnetmod_la_SOURCES = \
  src/netmod/frame.hpp \
  src/netmod/interfaces.cpp \
  src/netmod/interfaces.hpp \
  src/netmod/loader.cpp \
  src/netmod/loader.hpp \
  src/netmod/proof.cpp \
  src/netmod/proof.hpp \
  src/netmod/tcp/address.cpp \
  src/netmod/tcp/address.hpp \
  src/netmod/tcp/channel.cpp \
  src/netmod/tcp/channel.hpp \
  src/netmod/tcp/channel_data.cpp \
  src/netmod/tcp/dialer.cpp \
  src/netmod/tcp/dialer.hpp \
  src/netmod/inbox.cpp \
  src/netmod/inbox.hpp \
  src/netmod/tcp/listener.cpp \
  src/netmod/tcp/listener.hpp \
  src/netmod/outbox.cpp \
  src/netmod/outbox.hpp \
  src/netmod/tcp/poller.cpp \
  src/netmod/tcp/poller.hpp \
  src/netmod/tcp/sockets.cpp \
  src/netmod/tcp/sockets.hpp \
  src/netmod/tcp/tcp.cpp \
  src/netmod/tcp/tcp.hpp \
  src/netmod/tcp/wire.hpp
