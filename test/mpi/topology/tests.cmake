mpi_test(mpi/topology/cases cartesian RANKS 6)
mpi_test(mpi/topology/cases dims RANKS 1)
mpi_test(mpi/topology/cases graphs RANKS 4)
mpi_test(mpi/topology/cases any_size RANKS 1 7 ONLY nodes)
