unit_test(RmaBatch)

foreach(suite operations epochs objects)
  mpi_test(mpi/rma/cases ${suite} RANKS 1 ONLY shm)
  mpi_test(mpi/rma/cases ${suite} RANKS 3)
  mpi_test(mpi/rma/cases ${suite} RANKS 4 ONLY nodes)
endforeach()
foreach(suite operations epochs)
  mpi_test(mpi/rma/cases ${suite} RANKS 3 ONLY nodes LABEL no_cma_rendezvous
    ENV TERN_CMA=off TERN_EAGER_LIMIT=0 TERN_NET_EAGER_LIMIT=0 TERN_SLEEP_TIMEOUT=never)
endforeach()
mpi_test(mpi/rma/cases epochs RANKS 3 ONLY shm LABEL sleepers
  ENV TERN_SPIN_TIME=0us TERN_SLEEP_TIMEOUT=never)

mpi_test(mpi/rma/cases own_memory RANKS 2 ONLY shm)
mpi_test(mpi/rma/cases own_memory RANKS 5 ONLY shm nodes)
mpi_test(mpi/rma/cases own_memory RANKS 3 ONLY shm LABEL no_cma_sleepers
  ENV TERN_CMA=off TERN_EAGER_LIMIT=0 TERN_SPIN_TIME=0us TERN_SLEEP_TIMEOUT=never)
mpi_test(mpi/rma/cases own_memory RANKS 2 ONLY shm LABEL streaming ENV TERN_STREAMING_STORES=on)
mpi_test(mpi/rma/cases own_memory_absent RANKS 3 ONLY shm
  ENV TERN_SPIN_TIME=0us TERN_SLEEP_TIMEOUT=never)
foreach(suite own_memory own_memory_absent)
  mpi_test(mpi/rma/cases ${suite} RANKS 2 ONLY shm LABEL no_heap ENV TERN_HEAP_SIZE=1)
endforeach()
mpi_test(mpi/rma/cases own_memory_refused RANKS 2 ONLY shm)

mpi_test(mpi/rma/cases absent RANKS 2 ONLY shm)
mpi_test(mpi/rma/cases absent RANKS 2 LABEL thread ENV TERN_PROGRESS_THREAD=1 TERN_CMA=off)
mpi_test(mpi/rma/cases forbidden RANKS 2 ONLY shm)
mpi_test(mpi/rma/cases large RANKS 2 ONLY shm tcp TAGS no-sanitizer)
mpi_test(mpi/rma/cases many RANKS 2 ONLY shm TAGS no-sanitizer)
mpi_test(mpi/rma/cases threads RANKS 2)
mpi_test(mpi/rma/cases threads_apart RANKS 2 ONLY shm tcp TAGS threaded)
mpi_test(mpi/rma/cases threads_apart RANKS 2 ONLY shm LABEL no_cma ENV TERN_CMA=off TAGS threaded)
mpi_test(mpi/rma/cases spawned RANKS 2 ONLY shm tcp)
