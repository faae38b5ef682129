unit_test(Coll)
plain_test(unit.Rotation.tags
  COMMAND "${MPIEXEC}" -n 3 "${BUILD}/test/units" "--gtest_filter=Rotation.*Tags*")
unit_test(Rotation.OfErrorCodes TAGS no-sanitizer)
