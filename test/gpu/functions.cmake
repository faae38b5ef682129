# gpu_test(PROGRAM SUITE RANKS n... [ONLY transport...] [LABEL word] [CASE name] [MIRROR kind]
#          [STANDIN] [TIMEOUT s] [ENV a=b...] [TAGS tag...]):
# like mpi_test, with the stand-in as CUDA's driver.
# MIRROR preloads the shim, which moves the program's buffers into that kind of memory.
# With TEST_REAL_GPU=1 in CTest's environment, tests that do not say STANDIN use the real one.
function(gpu_test program suite)
  cmake_parse_arguments(PARSE_ARGV 2 arg "STANDIN" "TIMEOUT;LABEL;CASE;MIRROR" "RANKS;ONLY;ENV;TAGS")
  set(chapter)
  set(preload)
  if(NOT arg_ONLY)
    set(arg_ONLY shm tcp)
  endif()
  if(arg_STANDIN OR NOT "$ENV{TEST_REAL_GPU}" STREQUAL 1)
    string(JOIN ":" path "${BUILD}/test/gpu/lib" $ENV{LD_LIBRARY_PATH})
    list(APPEND arg_ENV "LD_LIBRARY_PATH=${path}")
  endif()
  if(arg_MIRROR)
    get_filename_component(chapter "${program}" DIRECTORY)
    get_filename_component(chapter "${chapter}" NAME)
    # AddressSanitizer objects to any library ahead of its own, though this one replaces no malloc.
    set(preload env "LD_PRELOAD=${BUILD}/test/gpu/shim/.libs/libshim.so" TEST_GPU_MEMORY=${arg_MIRROR}
      "ASAN_OPTIONS=$ENV{ASAN_OPTIONS}:verify_asan_link_order=0")
  endif()
  foreach(ranks IN LISTS arg_RANKS)
    foreach(transport IN LISTS arg_ONLY)
      string(JOIN "." name gpu ${chapter} ${suite} ${arg_CASE} ${arg_MIRROR} ${arg_LABEL} ${ranks}
        ${transport})
      plain_test("${name}" TIMEOUT ${arg_TIMEOUT} ENV ${ENV_${transport}} ${arg_ENV}
        TAGS gpu ${arg_TAGS}
        COMMAND "${MPIEXEC}" -n ${ranks} ${preload} "${BUILD}/test/${program}" ${suite} ${arg_CASE})
    endforeach()
  endforeach()
endfunction()
