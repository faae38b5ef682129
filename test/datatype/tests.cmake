unit_test(DatatypeEngine)
unit_test(DatatypeKernels)
