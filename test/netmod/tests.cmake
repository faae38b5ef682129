set(script "${PYTHON}" -B)
set(conformance "${BUILD}/test/netmod/conformance")

plain_test(netmod.conformance.tcp TAGS sleeps ENV TERN_NETMOD=tcp TERN_PEER_TIMEOUT=2s
  COMMAND "${conformance}")

set(netmods tcp)
if(HAVE_OFI)
  list(APPEND netmods ofi)
  set(contract "--gtest_filter=Conformance.*:Death.*")
  plain_test(netmod.conformance.ofi TAGS sleeps ENV TERN_NETMOD=ofi TERN_PEER_TIMEOUT=2s
    "TERN_NETMOD_PATH=${BUILD}/lib/tern/.libs" COMMAND "${conformance}" ${contract})
  foreach(provider tcp sockets udp shm)
    plain_test(netmod.conformance.ofi.${provider} TIMEOUT 180 TAGS no-sanitizer
      ENV TERN_NETMOD=ofi TERN_OFI_PROVIDER=${provider} "TERN_NETMOD_PATH=${BUILD}/lib/tern/.libs"
      COMMAND "${conformance}" "${contract}-*Absence*")
  endforeach()
  foreach(lacks nothing inject-wait-local rma)
    plain_test(netmod.conformance.ofi.strict.lacks-${lacks} TIMEOUT 180
      ENV TERN_NETMOD=ofi TERN_OFI_PROVIDER=strict "TERN_NETMOD_PATH=${BUILD}/lib/tern/.libs"
        "FI_PROVIDER_PATH=${BUILD}/test/netmod/.libs" STRICT_LACKS=${lacks}
      COMMAND "${conformance}" "${contract}-*Absence*")
  endforeach()
  plain_test(netmod.choice TIMEOUT 240 ENV TERN_NETMOD=auto TAGS no-sanitizer
    COMMAND ${script} "${SOURCE}/test/netmod/faults.py" Choice)
endif()

plain_test(netmod.jobs TIMEOUT 180 ENV HAVE_OFI=${HAVE_OFI} COMMAND ${script} "${SOURCE}/test/netmod/jobs.py")
foreach(netmod IN LISTS netmods)
  foreach(group Routes Faults)
    string(TOLOWER "netmod.${group}.${netmod}" name)
    plain_test(${name} TIMEOUT 240 TAGS sleeps ENV TERN_NETMOD=${netmod}
      COMMAND ${script} "${SOURCE}/test/netmod/faults.py" ${group})
  endforeach()
endforeach()
