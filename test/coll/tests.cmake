unit_test(Coll ENV "HWLOC_SYNTHETIC=pack:2 numa:2 l3:4 core:8 pu:1")
plain_test(unit.Rotation.tags
  COMMAND "${MPIEXEC}" -n 3 "${BUILD}/test/units" "--gtest_filter=Rotation.*Tags*")
unit_test(Rotation.OfErrorCodes TAGS no-sanitizer)
