unit_test(Nemesis TAGS threaded)
unit_test(Protocol ENV TERN_NETMOD=none)
unit_test(Packets ENV TERN_NETMOD=none)

set(no_guards TERN_TEST_POLL_INTERVAL=never TERN_BUSY_POLL_INTERVAL=never)
mpi_test(mpid/cases idle_period RANKS 1 ONLY shm ENV ${no_guards} TAGS no-sanitizer)
mpi_test(mpid/cases active_period RANKS 2 ONLY tcp ENV ${no_guards})
mpi_test(mpid/cases set_period RANKS 1 ONLY shm ENV ${no_guards} TERN_IDLE_PERIOD=1000)
foreach(manner waiting probing busy)
  mpi_test(mpid/cases bare_contact_${manner} RANKS 3 ONLY nodes
    ENV TERN_IDLE_PERIOD=1099511627776 TERN_SLEEP_TIMEOUT=never)
endforeach()
mpi_test(mpid/cases sleeping RANKS 2 ALSO queue ENV TERN_SLEEP_TIMEOUT=never)

mpi_test(mpid/cases forbidden RANKS 2 ONLY shm ENV TERN_CMA=on)
mpi_test(mpid/cases silent RANKS 2 ONLY shm ENV TERN_BUSY_POLL_INTERVAL=never TAGS no-sanitizer)
mpi_test(mpid/cases bare_crowded RANKS 2 ONLY shm TAGS no-sanitizer)
mpi_test(mpid/cases absent RANKS 3 ALSO queue)
mpi_test(mpid/cases many_senders RANKS 9 ONLY shm ENV TERN_BUSY_POLL_INTERVAL=1ms TERN_SLEEP_TIMEOUT=never)
set(scarce TERN_RINGS=1 TERN_RING_SIZE=32K TERN_CMA=off TERN_SLEEP_TIMEOUT=never)
mpi_test(mpid/cases late_pairs RANKS 4 ONLY shm ENV ${scarce} TAGS tracking)
mpi_test(mpid/cases lost_ring RANKS 3 ONLY shm ENV ${scarce})
mpi_test(mpid/cases lending RANKS 4 ONLY shm ENV ${scarce} TERN_SPIN_TIME=0us)
mpi_test(mpid/cases threads_lending RANKS 2 ONLY shm)
plain_test(mpid.environments TAGS no-sanitizer
  COMMAND "${PYTHON}" "${SOURCE}/test/mpid/test_environments.py")
plain_test(mpid.valgrind TAGS no-sanitizer TIMEOUT 200 ENV "HAVE_TRACKING=${HAVE_TRACKING}"
  COMMAND "${PYTHON}" "${SOURCE}/test/mpid/test_valgrind.py")
