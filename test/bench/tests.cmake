plain_test(bench.compare TAGS no-sanitizer COMMAND "${PYTHON}" "${SOURCE}/test/bench/test_compare.py")
# Where it cannot make a network namespace, it counts the packets on the host's loopback interface.
set_tests_properties(bench.compare PROPERTIES RUN_SERIAL TRUE)
