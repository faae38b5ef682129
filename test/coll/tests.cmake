unit_test(Coll)
