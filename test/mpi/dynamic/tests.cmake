mpi_test(mpi/dynamic/cases spawn RANKS 1 2)
plain_test(dynamic.spawn.alone COMMAND "${BUILD}/test/mpi/dynamic/cases" spawn)
mpi_test(mpi/dynamic/cases starts RANKS 2 ONLY shm ENV TERN_PEER_TIMEOUT=2s TAGS no-sanitizer)
# A lost wake-up outlasts the timeout.
mpi_test(mpi/dynamic/cases sharing RANKS 2 ONLY shm tcp nodes ENV TERN_SLEEP_TIMEOUT=1000s)
mpi_test(mpi/dynamic/cases ports RANKS 2 5)
mpi_test(mpi/dynamic/cases threads_ports RANKS 2)

foreach(suite Ports Names Spawn Bystander KilledClients DeadMember)
  plain_test(dynamic.one_host.${suite} TIMEOUT 300 TAGS sleeps
    COMMAND "${PYTHON}" -B "${SOURCE}/test/mpi/dynamic/one_host_test.py" ${suite})
endforeach()
plain_test(dynamic.one_host.Rounds TIMEOUT 300 TAGS no-sanitizer
  COMMAND "${PYTHON}" -B "${SOURCE}/test/mpi/dynamic/one_host_test.py" Rounds)

set(suites TwoHosts OtherNetworks)
if(HAVE_OFI)
  list(APPEND suites Libfabric)
endif()
foreach(suite IN LISTS suites)
  plain_test(dynamic.hosts.${suite} TIMEOUT 300 TAGS sleeps
    COMMAND "${PYTHON}" -B "${SOURCE}/test/mpi/dynamic/hosts_test.py" ${suite})
endforeach()
