mpi_test(mpi/partitioned/cases partitioned RANKS 1 2 ALSO queue)
mpi_test(mpi/partitioned/cases partitioned RANKS 2 ONLY shm LABEL rendezvous ENV TERN_EAGER_LIMIT=0)
mpi_test(mpi/partitioned/cases threads_partitioned RANKS 1 2)
