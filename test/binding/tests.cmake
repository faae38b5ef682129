mpi_test(binding/cases arguments RANKS 2)
mpi_test(binding/cases interop RANKS 1)
plain_test(binding.bare_interop COMMAND "${BUILD}/test/binding/cases" bare_interop)

foreach(name library maint mpich_abi wrappers)
  plain_test(binding.${name} TIMEOUT 240 ENV "SANITIZE=${SANITIZE}"
    COMMAND "${PYTHON}" -B "${SOURCE}/test/binding/test_${name}.py")
endforeach()
# It runs 'make install', which may relink what other tests are using.
set_tests_properties(binding.wrappers PROPERTIES RUN_SERIAL TRUE)
