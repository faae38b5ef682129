plain_test(tools.tern-info COMMAND "${PYTHON}" "${SOURCE}/test/tools/test_tern_info.py")
plain_test(tools.bench TAGS no-sanitizer COMMAND "${PYTHON}" "${SOURCE}/test/tools/test_bench.py")
