set(cases mpi/memory/cases)
mpi_test(${cases} heap RANKS 3 ONLY shm)
mpi_test(${cases} heap RANKS 3 ONLY shm LABEL full ENV TERN_HEAP_SIZE=2M)
mpi_test(${cases} heap RANKS 1 ONLY shm LABEL none ENV TERN_HEAP_SIZE=1)
mpi_test(${cases} heap_use RANKS 2 ONLY shm ENV TERN_HEAP_SIZE=256M TAGS no-sanitizer)
plain_test(memory.kinds COMMAND
  "${MPIEXEC}" -memory-alloc-kinds cuda:device,mpi:alloc_mem -n 2 "${BUILD}/test/${cases}" kinds)
