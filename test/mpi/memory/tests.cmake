set(cases mpi/memory/cases)
mpi_test(${cases} heap RANKS 3 ONLY shm)
mpi_test(${cases} heap RANKS 3 ONLY shm LABEL full ENV TERN_HEAP_SIZE=2M)
mpi_test(${cases} heap RANKS 1 ONLY shm LABEL none ENV TERN_HEAP_SIZE=1)
mpi_test(${cases} heap_use RANKS 2 ONLY shm ENV TERN_HEAP_SIZE=256M TERN_CMA=off TAGS no-sanitizer)
mpi_test(${cases} watched RANKS 2 ONLY shm ENV TERN_HEAP_SIZE=1G TAGS no-sanitizer)
plain_test(memory.kinds COMMAND
  "${MPIEXEC}" -memory-alloc-kinds cuda:device,mpi:alloc_mem -n 2 "${BUILD}/test/${cases}" kinds)

# Under a sanitizer, malloc is the sanitizer's.
set(shared ONLY shm TAGS no-sanitizer ENV TERN_SHARED_MALLOC=1)
foreach(suite malloc malloc_forks threads_malloc bare_malloc)
  mpi_test(${cases} ${suite} RANKS 2 ${shared} TERN_HEAP_SIZE=1G)
endforeach()
mpi_test(${cases} malloc_full RANKS 2 ${shared} TERN_HEAP_SIZE=8M)
mpi_test(${cases} threads_malloc RANKS 2 LABEL full ${shared} TERN_HEAP_SIZE=8M)
plain_test(memory.malloc_programs TAGS no-sanitizer TIMEOUT 180
  ENV "PYTHONPATH=${SOURCE}/test/binding"
  COMMAND "${PYTHON}" -B "${SOURCE}/test/mpi/memory/test_malloc.py")

mpi_test(${cases} slabs RANKS 1 4 ONLY shm nodes)
mpi_test(${cases} slabs RANKS 3 ONLY shm LABEL no_heap ENV TERN_HEAP_SIZE=1)
mpi_test(${cases} slab_use RANKS 2 ONLY shm ENV TERN_HEAP_SIZE=64M TAGS no-sanitizer)
mpi_test(${cases} many RANKS 2 ONLY shm TAGS no-sanitizer)
mpi_test(${cases} domains RANKS 4 ONLY shm LABEL socket
  ENV TERN_VIRTUAL_NODES=socket "HWLOC_SYNTHETIC=package:2 core:1 pu:1")
mpi_test(${cases} domains RANKS 4 ONLY shm LABEL numa
  ENV TERN_VIRTUAL_NODES=numa "HWLOC_SYNTHETIC=package:1 numa:2 core:1 pu:1")
foreach(class Settings Mounts Cgroup Scale Valgrind)
  string(TOLOWER ${class} name)
  plain_test(memory.limits.${name} TAGS no-sanitizer TIMEOUT 180
    COMMAND "${PYTHON}" "${SOURCE}/test/mpi/memory/test_limits.py" ${class})
endforeach()
