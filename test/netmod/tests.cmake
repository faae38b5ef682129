set(conformance "${BUILD}/test/netmod/conformance")

plain_test(netmod.conformance.tcp ENV TERN_NETMOD=tcp TERN_PEER_TIMEOUT=2s COMMAND "${conformance}")
