# With no timeout on sleep, a lost wake-up is a hang.
set(cramped TERN_SLEEP_TIMEOUT=never TERN_SPIN_TIME=0us TERN_RING_SIZE=4K TERN_QUEUE_SIZE=4K
  TERN_UNEXPECTED_LIMIT=0)
set(limit 60)
if(DEFINED ENV{RANDOM_SECONDS})
  math(EXPR limit "${limit} + $ENV{RANDOM_SECONDS}")
endif()

mpi_test(stress/cases random RANKS 2 ONLY shm ENV TERN_SLEEP_TIMEOUT=never TIMEOUT ${limit})
foreach(method pipeline receiver both)
  mpi_test(stress/cases random RANKS 3 ONLY shm LABEL ${method} TIMEOUT ${limit}
    ENV TERN_LONG_METHOD=${method} TERN_EAGER_LIMIT=4K TERN_SLEEP_TIMEOUT=never)
endforeach()
mpi_test(stress/cases random RANKS 4 ALSO queue nodes LABEL cramped ENV ${cramped} TIMEOUT ${limit})
mpi_test(stress/cases threads_random RANKS 3 ONLY shm nodes ENV ${cramped} TIMEOUT ${limit})
plain_test(stress.kills TAGS no-sanitizer TIMEOUT 900
  COMMAND "${PYTHON}" "${SOURCE}/test/stress/test_kills.py")
