unit_test(Settings)
unit_test(Copy)
unit_test(Handles)
