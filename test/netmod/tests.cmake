set(conformance "${BUILD}/test/netmod/conformance")

plain_test(netmod.conformance.tcp ENV TERN_NETMOD=tcp TERN_PEER_TIMEOUT=2s COMMAND "${conformance}")

set(netmods tcp)
if(HAVE_OFI)
  list(APPEND netmods ofi)
  set(contract "--gtest_filter=Conformance.*:Death.*")
  plain_test(netmod.conformance.ofi ENV TERN_NETMOD=ofi TERN_PEER_TIMEOUT=2s
    "TERN_NETMOD_PATH=${BUILD}/lib/tern/.libs" COMMAND "${conformance}" ${contract})
  foreach(provider tcp sockets udp shm)
    plain_test(netmod.conformance.ofi.${provider} TIMEOUT 180
      ENV TERN_NETMOD=ofi TERN_OFI_PROVIDER=${provider} "TERN_NETMOD_PATH=${BUILD}/lib/tern/.libs"
      COMMAND "${conformance}" "${contract}-*Absence*")
  endforeach()
endif()

set(script "${PYTHON}" -B)
plain_test(netmod.jobs TIMEOUT 180 ENV HAVE_OFI=${HAVE_OFI} COMMAND ${script} "${SOURCE}/test/netmod/jobs.py")
foreach(netmod IN LISTS netmods)
  foreach(group Routes Faults)
    string(TOLOWER "netmod.${group}.${netmod}" name)
    plain_test(${name} TIMEOUT 240 ENV TERN_NETMOD=${netmod}
      COMMAND ${script} "${SOURCE}/test/netmod/faults.py" ${group})
  endforeach()
endforeach()
