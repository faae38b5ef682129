include("${SOURCE}/test/gpu/functions.cmake")

gpu_test(gpu/cases/cases messages RANKS 2)
gpu_test(gpu/cases/cases messages RANKS 2 ONLY shm LABEL staged ENV TERN_GPU_IPC=0)
# The helper thread has no context for a host buffer, and so may take another path.
set(unaided TERN_PROGRESS_THREAD=0)
gpu_test(gpu/cases/cases paths RANKS 2 ENV ${unaided} TAGS tracking)
gpu_test(gpu/cases/cases faults RANKS 2 ONLY shm STANDIN ENV ${unaided} TAGS tracking)
gpu_test(gpu/cases/cases failure RANKS 2 STANDIN)
gpu_test(gpu/cases/cases cache RANKS 2 ONLY shm STANDIN ENV TERN_GPU_IPC_CACHE=8M)
gpu_test(gpu/cases/cases kernels RANKS 1 ONLY shm)
gpu_test(gpu/cases/cases collectives RANKS 2 3 ONLY shm)
gpu_test(gpu/cases/cases collectives RANKS 4 ONLY nodes)
gpu_test(gpu/cases/cases one_gpu RANKS 3 ONLY shm)
gpu_test(gpu/cases/cases windows RANKS 2)
gpu_test(gpu/cases/cases streams RANKS 2)
gpu_test(gpu/cases/cases bare_streams RANKS 2 ONLY shm)
gpu_test(gpu/cases/loading late RANKS 2 ONLY shm)
gpu_test(gpu/cases/loading bare_queries RANKS 1 ONLY shm)
mpi_test(gpu/cases/loading bare_queries RANKS 1 ONLY shm)

if(HAVE_OFI)
  set(strict TERN_OFI_PROVIDER=strict "FI_PROVIDER_PATH=${BUILD}/test/netmod/.libs"
    TERN_NET_EAGER_LIMIT=16K)
  gpu_test(gpu/cases/cases fabric RANKS 2 ONLY ofi ENV ${strict} TAGS tracking)
  gpu_test(gpu/cases/cases fabric RANKS 2 ONLY ofi LABEL unregistered ENV ${strict}
    STRICT_LACKS=gpu TAGS tracking)
endif()
