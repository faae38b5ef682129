# With no timeout on sleep, a lost wake-up is a hang.
set(sleepless TERN_SLEEP_TIMEOUT=never)
set(cramped ${sleepless} TERN_SPIN_TIME=0us TERN_RING_SIZE=4K TERN_QUEUE_SIZE=4K)

mpi_test(mpi/pt2pt/cases transfers RANKS 1 ONLY shm)
mpi_test(mpi/pt2pt/cases transfers RANKS 2 3 ALSO queue nodes ENV ${sleepless})
mpi_test(mpi/pt2pt/cases transfers RANKS 3 ONLY shm queue LABEL cramped ENV ${cramped} TERN_CMA=off)
mpi_test(mpi/pt2pt/cases transfers RANKS 2 ONLY shm LABEL cma ENV TERN_CMA=on)
mpi_test(mpi/pt2pt/cases transfers RANKS 2 ONLY shm LABEL streaming ENV TERN_STREAMING_STORES=on)
mpi_test(mpi/pt2pt/cases transfers RANKS 4 ONLY shm LABEL one_ring ENV TERN_RINGS=1)
mpi_test(mpi/pt2pt/cases first_answer RANKS 2 ONLY shm ENV TERN_CMA=off)
# It orders senders by messages on another communicator, which must share their channel.
mpi_test(mpi/pt2pt/cases matching RANKS 2 4 ALSO queue nodes
  ENV ${sleepless} TERN_CHANNELS_FORCED=off)
mpi_test(mpi/pt2pt/cases requests RANKS 1 2 ENV ${sleepless})
mpi_test(mpi/pt2pt/cases threads RANKS 1 2 ENV ${sleepless})
mpi_test(mpi/pt2pt/cases threads RANKS 2 LABEL cramped ENV ${cramped})
mpi_test(mpi/pt2pt/cases million RANKS 2 TAGS no-sanitizer)
mpi_test(mpi/pt2pt/cases huge RANKS 2 TIMEOUT 120 TAGS no-sanitizer)
mpi_test(mpi/pt2pt/cases huge RANKS 2 ONLY shm LABEL cma ENV TERN_CMA=on TIMEOUT 120 TAGS no-sanitizer)

mpi_test(mpi/pt2pt/cases queues RANKS 2 ALSO queue TAGS tracking)
mpi_test(mpi/pt2pt/cases first_burst RANKS 3 ONLY shm TAGS tracking)
mpi_test(mpi/pt2pt/cases budget RANKS 2 ALSO queue ENV ${sleepless} TERN_UNEXPECTED_LIMIT=1M
  TAGS tracking)
mpi_test(mpi/pt2pt/cases held_collective RANKS 1 2 ONLY shm ENV ${sleepless})
mpi_test(mpi/pt2pt/cases held_cycle RANKS 4 ONLY shm tcp ENV ${sleepless})
mpi_test(mpi/pt2pt/cases held_wildcards RANKS 4 ONLY nodes ENV ${sleepless})
mpi_test(mpi/pt2pt/cases held_polling RANKS 3 ONLY shm)
mpi_test(mpi/pt2pt/cases threads_apart RANKS 1 ONLY shm TAGS no-sanitizer)
mpi_test(mpi/pt2pt/cases threads_channels RANKS 2 ONLY shm tcp ENV ${sleepless})
mpi_test(mpi/pt2pt/cases threads_channels RANKS 3 ONLY shm LABEL few ENV ${sleepless} TERN_CHANNELS=3)
mpi_test(mpi/pt2pt/cases threads_lanes RANKS 2 ONLY shm)
plain_test(pt2pt.mixed_thread_levels COMMAND "${MPIEXEC}"
  env MANY_THREADS=1 "${BUILD}/test/mpi/pt2pt/cases" bare_mixed_levels :
  "${BUILD}/test/mpi/pt2pt/cases" bare_mixed_levels)
mpi_test(mpi/pt2pt/cases threads_held RANKS 3 ONLY shm ENV ${sleepless})
mpi_test(mpi/pt2pt/cases held_nonblocking RANKS 2 ENV ${sleepless})
set(impatient ${sleepless} TERN_UNEXPECTED_LIMIT=1M TERN_DEADLOCK_PATIENCE=100ms)
mpi_test(mpi/pt2pt/cases held_limit RANKS 2 ONLY shm tcp ENV ${impatient})
mpi_test(mpi/pt2pt/cases held_slow RANKS 3 ONLY shm ENV ${impatient})
plain_test(pt2pt.held_memory TAGS no-sanitizer ENV TERN_DEADLOCK_PATIENCE=100ms ${ENV_shm}
  COMMAND prlimit --data=200000000 "${MPIEXEC}" -n 2 "${BUILD}/test/mpi/pt2pt/cases" held_memory)
foreach(transport shm tcp ofi)
  if(HAVE_OFI OR NOT transport STREQUAL ofi)
    plain_test(pt2pt.flood.${transport} ENV ${ENV_${transport}} TAGS no-sanitizer TIMEOUT 120
      COMMAND prlimit --data=1000000000 "${MPIEXEC}" -n 3 "${BUILD}/test/mpi/pt2pt/cases" flood)
  endif()
endforeach()
plain_test(pt2pt.empty_flood TAGS no-sanitizer TIMEOUT 120
  COMMAND prlimit --data=1000000000 "${MPIEXEC}" -n 6 "${BUILD}/test/mpi/pt2pt/cases" empty_flood)
foreach(transport shm tcp)
  plain_test(pt2pt.paced_example.${transport} ENV ${ENV_${transport}} TAGS tracking
    COMMAND "${MPIEXEC}" -n 2 "${BUILD}/examples/paced_progress")
endforeach()
