plain_test(models TIMEOUT 300 TAGS no-sanitizer COMMAND "${PYTHON}" "${SOURCE}/test/models/test_models.py")
