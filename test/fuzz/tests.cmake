# A test for each target in this folder; fuzz.py says how to write one.
file(GLOB targets "${SOURCE}/test/fuzz/*.cpp")
foreach(target IN LISTS targets)
  get_filename_component(name "${target}" NAME_WE)
  plain_test(fuzz.${name} TIMEOUT 300 COMMAND "${PYTHON}" "${SOURCE}/test/fuzz/fuzz.py" ${name})
endforeach()
