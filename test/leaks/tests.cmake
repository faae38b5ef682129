# The C library counts what is in its cache of freed blocks as in use.
set(exact GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

mpi_test(leaks/cases bare_world RANKS 2 ONLY shm tcp TAGS tracking
  ENV ${exact} TERN_STATS_JSON=/dev/null TERN_STATS_TIMELINE=/dev/null)
mpi_test(leaks/cases bare_sessions RANKS 2 ONLY shm tcp TAGS tracking ENV ${exact})
