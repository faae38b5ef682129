unit_test(Settings)
