mpi_test(mpi/tools/cases bare_control RANKS 1 ONLY shm)
mpi_test(mpi/tools/cases bare_writes RANKS 2 ONLY shm TAGS tracking)
mpi_test(mpi/tools/cases performance RANKS 2 ONLY shm tcp TAGS tracking)
mpi_test(mpi/tools/cases bare_thread RANKS 2 ONLY shm TAGS tracking)
mpi_test(mpi/tools/cases events RANKS 2 ONLY shm tcp TAGS tracking)
mpi_test(mpi/tools/cases threads_events RANKS 2 ONLY shm TAGS tracking)
plain_test(tools.hangs TIMEOUT 180 TAGS sleeps ENV "SANITIZE=${SANITIZE}"
  COMMAND "${PYTHON}" -B "${SOURCE}/test/mpi/tools/test_hangs.py" Hangs)
plain_test(tools.hangs_of_threads ENV "SANITIZE=${SANITIZE}"
  COMMAND "${PYTHON}" -B "${SOURCE}/test/mpi/tools/test_hangs.py" Threads)
