plain_test(tools.tern-info COMMAND "${PYTHON}" "${SOURCE}/test/tools/test_tern_info.py")
