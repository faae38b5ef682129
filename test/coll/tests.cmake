unit_test(Coll)
plain_test(unit.Rotation
  COMMAND "${MPIEXEC}" -n 3 "${BUILD}/test/units" "--gtest_filter=Rotation.*")
