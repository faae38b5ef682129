# A library of its own, so that the conformance suite needs nothing above it.
noinst_LTLIBRARIES += libnetmod.la
libcore_la_LIBADD += libnetmod.la
libnetmod_la_SOURCES = \
  src/netmod/burst.hpp \
  src/netmod/fabric_netmod.hpp \
  src/netmod/frame.hpp \
  src/netmod/inbox.cpp \
  src/netmod/inbox.hpp \
  src/netmod/interfaces.cpp \
  src/netmod/interfaces.hpp \
  src/netmod/loader.cpp \
  src/netmod/loader.hpp \
  src/netmod/outbox.cpp \
  src/netmod/outbox.hpp \
  src/netmod/proof.cpp \
  src/netmod/proof.hpp \
  src/netmod/tcp/address.cpp \
  src/netmod/tcp/address.hpp \
  src/netmod/tcp/dialer.cpp \
  src/netmod/tcp/dialer.hpp \
  src/netmod/tcp/endpoint.cpp \
  src/netmod/tcp/endpoint.hpp \
  src/netmod/tcp/endpoint_data.cpp \
  src/netmod/tcp/listener.cpp \
  src/netmod/tcp/listener.hpp \
  src/netmod/tcp/poller.cpp \
  src/netmod/tcp/poller.hpp \
  src/netmod/tcp/probe.cpp \
  src/netmod/tcp/probe.hpp \
  src/netmod/tcp/sockets.cpp \
  src/netmod/tcp/sockets.hpp \
  src/netmod/tcp/tcp.cpp \
  src/netmod/tcp/tcp.hpp \
  src/netmod/tcp/wire.hpp

if WITH_OFI
pkglib_LTLIBRARIES += lib/tern/tern-netmod-ofi.la
lib_tern_tern_netmod_ofi_la_SOURCES = \
  src/netmod/ofi/connection.cpp \
  src/netmod/ofi/connection.hpp \
  src/netmod/ofi/connection_data.cpp \
  src/netmod/ofi/connection_gpu.cpp \
  src/netmod/ofi/connection_wreck.cpp \
  src/netmod/ofi/fabric.cpp \
  src/netmod/ofi/fabric.hpp \
  src/netmod/ofi/fabrics.cpp \
  src/netmod/ofi/fabrics.hpp \
  src/netmod/ofi/leftovers.cpp \
  src/netmod/ofi/leftovers.hpp \
  src/netmod/ofi/ofi.cpp \
  src/netmod/ofi/providers.cpp \
  src/netmod/ofi/providers.hpp \
  src/netmod/ofi/wreck.hpp
lib_tern_tern_netmod_ofi_la_CPPFLAGS = $(AM_CPPFLAGS) $(FABRIC_CFLAGS)
lib_tern_tern_netmod_ofi_la_LIBADD = libnetmod.la libbase.la $(FABRIC_LIBS)
lib_tern_tern_netmod_ofi_la_LDFLAGS = -module -avoid-version -Wl,--no-undefined
endif
EXTRA_DIST += src/netmod/example/unix.cpp
