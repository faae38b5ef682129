mpi_test(binding/cases arguments RANKS 2)
mpi_test(binding/cases interop RANKS 1)
plain_test(binding.bare_interop COMMAND "${BUILD}/test/binding/cases" bare_interop)
mpi_test(binding/standard/cases abi RANKS 1 4 ONLY shm)
mpi_test(binding/standard/cases abi RANKS 2)
mpi_test(binding/standard/cases abi_callbacks RANKS 2 ONLY shm)

foreach(name library maint mpich_abi wrappers)
  plain_test(binding.${name} TIMEOUT 240 ENV "SANITIZE=${SANITIZE}" "HAVE_OFI=${HAVE_OFI}"
    COMMAND "${PYTHON}" -B "${SOURCE}/test/binding/test_${name}.py")
endforeach()
plain_test(binding.builds TIMEOUT 300 TAGS no-sanitizer
  COMMAND "${PYTHON}" -B "${SOURCE}/test/binding/test_builds.py")
