include("${SOURCE}/test/gpu/functions.cmake")

gpu_test(gpu/rules bare_driver RANKS 1 ONLY shm)
gpu_test(gpu/rules driver RANKS 1 ONLY shm)
gpu_test(gpu/rules standin RANKS 2 ONLY shm STANDIN)

gpu_test(mpi/pt2pt/cases requests MIRROR pinned RANKS 2)
