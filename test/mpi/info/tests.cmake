mpi_test(mpi/info/cases info RANKS 2)
mpi_test(mpi/info/cases bare_info RANKS 1)
