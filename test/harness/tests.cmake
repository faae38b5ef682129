# The ways to register a test. Each gives it a timeout, and takes TAGS, which become CTest labels:
#   no-sanitizer  left out of sanitizer runs (it limits or measures memory or time, or is too slow)
#   threaded      run under ThreadSanitizer; implied by "thread" in the test's name
#   tracking      needs the queue figures, events or statistics; skipped under --disable-tracking
#   sleeps        spends seconds waiting for timeouts, so it starts early and takes less room

# Of the room that ctest -j gives, a test that sleeps takes one place, and any other two.
set(BUSY_PLACES 2)

# maint/test builds UBSan's checks as traps, for which AddressSanitizer then prints the stack.
set(ENV{ASAN_OPTIONS} "handle_sigill=1:handle_sigtrap=1:$ENV{ASAN_OPTIONS}")

set(ENV_shm "TERN_NETMOD=tcp")
set(ENV_tcp "TERN_NOLOCAL=1;TERN_NETMOD=tcp")
set(ENV_ofi "TERN_NOLOCAL=1;TERN_NETMOD=ofi")
set(ENV_queue "TERN_RINGS=0")
set(ENV_nodes "TERN_VIRTUAL_NODES=2")

# plain_test(NAME [TIMEOUT s] [ENV a=b...] [TAGS tag...] COMMAND words...).
# Exit status 77 means skipped.
function(plain_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "ENV;TAGS;COMMAND")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 60)
  endif()
  if(SANITIZE)
    math(EXPR arg_TIMEOUT "4 * ${arg_TIMEOUT}")
    list(APPEND arg_ENV
      "LSAN_OPTIONS=print_suppressions=0:suppressions=${SOURCE}/test/harness/leaks.supp")
  endif()
  if(name MATCHES "[Tt]hread")
    list(APPEND arg_TAGS threaded)
  endif()
  list(FIND arg_TAGS tracking place)
  if(place GREATER -1 AND NOT HAVE_TRACKING)
    set(arg_COMMAND sh -c "exit 77")
  endif()
  add_test("${name}" ${arg_COMMAND})
  set_tests_properties("${name}" PROPERTIES TIMEOUT ${arg_TIMEOUT} SKIP_RETURN_CODE 77
    LABELS "${arg_TAGS}" ENVIRONMENT "BUILD=${BUILD};SOURCE=${SOURCE};${arg_ENV}")
  list(FIND arg_TAGS sleeps place)
  if(place GREATER -1)
    set_tests_properties("${name}" PROPERTIES COST 1000)
  else()
    set_tests_properties("${name}" PROPERTIES PROCESSORS ${BUSY_PLACES})
  endif()
  # These fill gibibytes, so they take turns.
  if(name MATCHES "[.]huge[.]")
    set_tests_properties("${name}" PROPERTIES RESOURCE_LOCK memory COST 500)
  endif()
endfunction()

# unit_test(SUITE): the GoogleTest suites whose names begin with SUITE.
function(unit_test suite)
  plain_test("unit.${suite}" ${ARGN} COMMAND "${BUILD}/test/units" "--gtest_filter=*${suite}*")
  set_tests_properties("unit.${suite}" PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

# mpi_test(PROGRAM SUITE RANKS n... [ONLY transport...] [ALSO transport...] [LABEL word]
#          [TIMEOUT s] [ENV a=b...] [TAGS tag...]): one job for each rank count and transport.
function(mpi_test program suite)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "TIMEOUT;LABEL" "RANKS;ONLY;ALSO;ENV;TAGS")
  if(NOT arg_ONLY)
    set(arg_ONLY shm tcp ${arg_ALSO})
    # libfabric is slow to start, so it gets only the first count from 2 to 9. Sanitizer runs
    # leave it to the tests of the netmods.
    set(counts ${arg_RANKS})
    list(FILTER counts INCLUDE REGEX "^[2-9]$")
    if(HAVE_OFI AND counts)
      list(GET counts 0 fewest)
      math(EXPR slower "300 + 0${arg_TIMEOUT}")
      mpi_test(${program} ${suite} RANKS ${fewest} ONLY ofi LABEL ${arg_LABEL} TIMEOUT ${slower}
        ENV ${arg_ENV} TAGS ${arg_TAGS} no-sanitizer)
    endif()
  endif()
  get_filename_component(chapter "${program}" DIRECTORY)
  get_filename_component(chapter "${chapter}" NAME)
  foreach(ranks IN LISTS arg_RANKS)
    foreach(transport IN LISTS arg_ONLY)
      string(JOIN "." name ${chapter} ${suite} ${arg_LABEL} ${ranks} ${transport})
      plain_test("${name}" TIMEOUT ${arg_TIMEOUT} ENV ${ENV_${transport}} ${arg_ENV}
        TAGS ${arg_TAGS} COMMAND "${MPIEXEC}" -n ${ranks} "${BUILD}/test/${program}" ${suite})
    endforeach()
  endforeach()
endfunction()
