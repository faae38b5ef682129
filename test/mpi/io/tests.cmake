mpi_test(mpi/io/cases files RANKS 1 3 ONLY shm)
mpi_test(mpi/io/cases views RANKS 1 2 5 ONLY shm)
mpi_test(mpi/io/cases views RANKS 3 ONLY tcp nodes)
mpi_test(mpi/io/cases representations RANKS 1 3 ONLY shm)
mpi_test(mpi/io/cases sharing RANKS 4 ONLY shm tcp)
mpi_test(mpi/io/cases threads RANKS 2 ONLY shm)
mpi_test(mpi/io/cases overlap RANKS 2 ONLY shm ENV TERN_SLEEP_TIMEOUT=never)
mpi_test(mpi/io/cases long_accesses RANKS 2 ONLY shm tcp ENV TERN_SLEEP_TIMEOUT=never TAGS threaded)
mpi_test(mpi/io/cases long_accesses RANKS 2 ONLY shm LABEL in_calls ENV TERN_PROGRESS_THREAD=0)
mpi_test(mpi/io/cases bare_worker RANKS 1 ONLY shm)
mpi_test(mpi/io/cases failures RANKS 3 ONLY shm)
mpi_test(mpi/io/cases pipes RANKS 1 3 ONLY shm tcp)
foreach(mount nfs nfs-nolock nfs-no-lockd fuse)
  mpi_test(mpi/io/cases network RANKS 3 ONLY tcp LABEL ${mount} ENV STAND_IN=${mount})
endforeach()
mpi_test(mpi/io/cases threads RANKS 2 ONLY shm tcp LABEL fuse ENV STAND_IN=fuse)
mpi_test(mpi/io/cases huge RANKS 2 ONLY shm TAGS no-sanitizer TIMEOUT 120)

# On a tmpfs of 256 KiB, in a mount namespace of its own.
plain_test(io.small_disk COMMAND sh -c [[
  unshare --mount mount -t tmpfs none /mnt || exit 77
  exec unshare --mount sh -c 'mount -t tmpfs -o size=256k none /mnt && exec "$@"' sh "$@"
  ]] sh "${MPIEXEC}" -n 2 "${BUILD}/test/mpi/io/cases" small_disk)
