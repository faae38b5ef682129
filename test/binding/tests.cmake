mpi_test(binding/cases arguments RANKS 2)
mpi_test(binding/cases interop RANKS 1)
plain_test(binding.bare_interop COMMAND "${BUILD}/test/binding/cases" bare_interop)

foreach(name library maint mpich_abi wrappers)
  plain_test(binding.${name} TIMEOUT 240 ENV "SANITIZE=${SANITIZE}"
    COMMAND "${PYTHON}" -B "${SOURCE}/test/binding/test_${name}.py")
endforeach()
