unit_test(Settings)
unit_test(Copy)
