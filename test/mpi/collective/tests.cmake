# A job of 16 ranks also runs on communicators of 1 to 9. One of 18 has two groups on its node.
set(cases mpi/collective/cases)
set(many 16)
if(SANITIZE)
  set(many 6)
endif()
mpi_test(${cases} reference RANKS 2 ${many} ALSO nodes TIMEOUT 180)
mpi_test(${cases} reference RANKS 18 ONLY shm TIMEOUT 180)
mpi_test(${cases} single_algorithm RANKS 2 ${many} ALSO nodes TIMEOUT 180)

# Between them these force every algorithm that the defaults might not reach.
function(force label setting)
  set(job ${cases} reference LABEL ${label} RANKS ${many} TIMEOUT 180
    ENV "TERN_COLL_ALGORITHM=${setting}")
  # Virtual nodes use both transports, which is enough for the slow sanitizer runs.
  mpi_test(${job} ONLY nodes)
  if(NOT label STREQUAL hierarchical)
    mpi_test(${job} TAGS no-sanitizer)
  endif()
endfunction()
force(direct "direct,reduce_scatter=slices")
force(tree "tree")
force(halving "doubling,halving")
force(ring "ring,reduce=slices")
force(slices "allreduce=slices")
force(doubling "Allreduce = Doubling, ")
force(hierarchical "hierarchical")

mpi_test(${cases} reproducible RANKS 18 ONLY nodes ENV TERN_COLL_REPRODUCIBLE=on TAGS no-sanitizer)
mpi_test(${cases} bare_levels RANKS 10 ONLY shm ENV "HWLOC_SYNTHETIC=numa:64 l3:1 pu:1")

# With no timeout on sleep, a lost wake-up is a hang.
mpi_test(${cases} behavior RANKS 2 4 ALSO nodes ENV TERN_SLEEP_TIMEOUT=never)
mpi_test(${cases} mismatch RANKS 2 3 ONLY shm tcp
  ENV TERN_SLEEP_TIMEOUT=never TERN_DEADLOCK_PATIENCE=50ms)
mpi_test(${cases} mismatch RANKS 4 ONLY nodes ENV TERN_DEADLOCK_PATIENCE=50ms)
# No wait is given up here, so only the messages can tell.
mpi_test(${cases} unequal RANKS 5 ONLY tcp nodes ENV TERN_DEADLOCK_PATIENCE=never)
mpi_test(${cases} bare_unwanted RANKS 2 ONLY shm)
# Ranks that compare their calls all the time must never find fault with a correct program.
mpi_test(${cases} threads LABEL impatient RANKS 4 ONLY nodes ENV TERN_DEADLOCK_PATIENCE=1ms)
mpi_test(${cases} shared RANKS 2 3 ONLY shm)
mpi_test(${cases} shared LABEL two_copies RANKS 2 3 ONLY shm ENV TERN_CMA=off)
mpi_test(${cases} threads RANKS 2 3 ALSO nodes)
# This all-to-all builds datatypes as it goes.
mpi_test(${cases} threads LABEL doubling RANKS 2 ONLY shm ENV TERN_COLL_ALGORITHM=doubling)
mpi_test(${cases} bare_misspelt RANKS 1 ONLY shm ENV TERN_COLL_ALGORITHM=tree,bcast=rign)
mpi_test(${cases} huge RANKS 2 ONLY shm TIMEOUT 180 TAGS no-sanitizer)
