include("${SOURCE}/test/gpu/functions.cmake")

gpu_test(gpu/rules bare_driver RANKS 1 ONLY shm)
gpu_test(gpu/rules driver RANKS 1 ONLY shm)
gpu_test(gpu/rules standin RANKS 2 ONLY shm STANDIN)

# The MPI suite on CUDA memory. Every copy waits for the stand-in's thread, so cases of many
# thousands of short messages are left out.
foreach(case every_mode_into_a_posted_receive unexpected_messages_of_all_sizes_keep_their_order
    sendrecv_in_all_its_forms truncation_fills_the_buffer_and_no_more
    a_buffer_holds_what_fits_and_is_reused a_truncated_rendezvous_leaves_nothing_for_the_next
    windows_in_both_directions_mix_with_collectives)
  gpu_test(mpi/pt2pt/cases transfers CASE ${case} MIRROR device RANKS 2 ONLY shm)
  gpu_test(mpi/pt2pt/cases transfers CASE ${case} MIRROR mixed RANKS 3 ONLY nodes
    TAGS no-sanitizer)
endforeach()
foreach(kind device managed pinned pool)
  gpu_test(mpi/pt2pt/cases requests MIRROR ${kind} RANKS 2)
endforeach()
gpu_test(mpi/pt2pt/cases matching MIRROR mixed RANKS 2 ONLY shm TAGS no-sanitizer)

gpu_test(mpi/datatype/cases data MIRROR device RANKS 1 ONLY shm)
gpu_test(mpi/datatype/cases data MIRROR mixed RANKS 1 ONLY shm)
gpu_test(mpi/datatype/cases messages MIRROR device RANKS 2 ONLY shm TAGS no-sanitizer)
gpu_test(mpi/datatype/cases messages MIRROR mixed RANKS 2 ONLY tcp TAGS no-sanitizer)

foreach(case a_partition_arrives_before_the_rest_are_ready partitions_may_split_elements_with_gaps
    a_receive_that_is_too_small_is_truncated)
  gpu_test(mpi/partitioned/cases partitioned CASE ${case} MIRROR device RANKS 2)
endforeach()
gpu_test(mpi/partitioned/cases threads_partitioned MIRROR device RANKS 2)

foreach(suite reference single_algorithm)
  gpu_test(mpi/collective/cases ${suite} MIRROR device RANKS 2 ONLY shm TAGS no-sanitizer)
  gpu_test(mpi/collective/cases ${suite} MIRROR mixed RANKS 4 ONLY nodes TAGS no-sanitizer)
endforeach()
gpu_test(mpi/collective/cases reference MIRROR mixed RANKS 3 ONLY shm TAGS no-sanitizer)
gpu_test(mpi/collective/cases reference CASE allreduce MIRROR mixed RANKS 2 ONLY shm)
gpu_test(mpi/collective/cases behavior MIRROR mixed RANKS 2)
gpu_test(mpi/collective/cases threads MIRROR device RANKS 2 ONLY shm)

gpu_test(mpi/rma/cases operations MIRROR mixed RANKS 3 ONLY nodes TAGS no-sanitizer)
gpu_test(mpi/rma/cases epochs MIRROR device RANKS 2)
gpu_test(mpi/rma/cases threads MIRROR mixed RANKS 2 ONLY shm)

gpu_test(mpi/io/cases files MIRROR device RANKS 3 ONLY shm)
gpu_test(mpi/io/cases views MIRROR mixed RANKS 2 ONLY shm TAGS no-sanitizer)
gpu_test(mpi/io/cases representations MIRROR device RANKS 1 ONLY shm)
