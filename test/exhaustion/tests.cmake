# The program replaces malloc, as the sanitizers do.
mpi_test(exhaustion/cases each_new RANKS 2 ONLY shm tcp TAGS no-sanitizer tracking)
mpi_test(exhaustion/cases exhausted RANKS 2 ONLY shm tcp TAGS no-sanitizer)
set(limit 120)
if(DEFINED ENV{SHORTAGE_RUNS})
  math(EXPR limit "${limit} + 20 * $ENV{SHORTAGE_RUNS}")
endif()
plain_test(exhaustion.sweep TAGS no-sanitizer tracking TIMEOUT ${limit}
  COMMAND "${PYTHON}" "${SOURCE}/test/exhaustion/test_exhaustion.py")
