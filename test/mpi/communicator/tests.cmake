mpi_test(mpi/communicator/cases groups RANKS 6)
mpi_test(mpi/communicator/cases intra RANKS 1 2 5 ALSO nodes)
mpi_test(mpi/communicator/cases inter RANKS 2 5 ALSO nodes)
mpi_test(mpi/communicator/cases hardware RANKS 4 ONLY shm
  ENV "HWLOC_SYNTHETIC=package:2 core:1 pu:1")
mpi_test(mpi/communicator/cases sockets RANKS 4 ONLY shm
  ENV "HWLOC_SYNTHETIC=package:2 core:1 pu:1" TERN_VIRTUAL_NODES=socket)
mpi_test(mpi/communicator/cases nodes RANKS 4 ONLY nodes)
mpi_test(mpi/communicator/cases threads RANKS 3)
mpi_test(mpi/communicator/cases limits RANKS 2 TIMEOUT 300 TAGS no-sanitizer)
mpi_test(mpi/communicator/cases jobs RANKS 2)
