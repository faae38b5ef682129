set(launching "PYTHONPATH=${SOURCE}/test/pm")

plain_test(pmi.client TIMEOUT 240 ENV "${launching}" "SANITIZE=${SANITIZE}"
  COMMAND "${PYTHON}" -B "${SOURCE}/test/pmi/test_client.py")
plain_test(pmi.growth TIMEOUT 240 ENV "${launching}" TAGS no-sanitizer
  COMMAND "${PYTHON}" -B "${SOURCE}/test/pmi/test_growth.py")
foreach(launcher Hydra OpenMpi Slurm)
  plain_test(pmi.${launcher} TIMEOUT 240 ENV "${launching}"
    COMMAND "${PYTHON}" -B "${SOURCE}/test/pmi/test_foreign.py" ${launcher})
endforeach()
