mpi_test(mpi/attributes/cases caching RANKS 2)
mpi_test(mpi/attributes/cases bare RANKS 2)
