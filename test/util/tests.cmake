unit_test(Settings)
unit_test(RecordedErrors TAGS no-sanitizer)
unit_test(Copy)
