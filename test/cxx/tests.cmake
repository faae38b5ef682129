plain_test(cxx.mpich TIMEOUT 240 ENV "PYTHONPATH=${SOURCE}/test/binding" TAGS no-sanitizer
  COMMAND "${PYTHON}" -B "${SOURCE}/test/cxx/test_cxx.py")
