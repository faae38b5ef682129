unit_test(Settings)
unit_test(Containers)
unit_test(Copy)
unit_test(Handles)
