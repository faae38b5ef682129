set(launching "PYTHONPATH=${SOURCE}/test/pm")

plain_test(pmi.client TIMEOUT 240 ENV "${launching}"
  COMMAND "${PYTHON}" -B "${SOURCE}/test/pmi/test_client.py")
foreach(launcher Hydra OpenMpi Slurm)
  plain_test(pmi.${launcher} TIMEOUT 240 ENV "${launching}"
    COMMAND "${PYTHON}" -B "${SOURCE}/test/pmi/test_foreign.py" ${launcher})
endforeach()
