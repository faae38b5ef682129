mpi_test(mpi/session/cases bare_alone RANKS 1 3)
mpi_test(mpi/session/cases bare_late RANKS 4)
mpi_test(mpi/session/cases bare_mixed RANKS 3)
mpi_test(mpi/session/cases bare_threads RANKS 3)
