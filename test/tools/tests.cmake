plain_test(tools.tern-info COMMAND "${PYTHON}" "${SOURCE}/test/tools/test_tern_info.py")
plain_test(tools.bench TAGS no-sanitizer COMMAND "${PYTHON}" "${SOURCE}/test/tools/test_bench.py")
# It counts the packets on the host's loopback interface.
set_tests_properties(tools.bench PROPERTIES RUN_SERIAL TRUE)
