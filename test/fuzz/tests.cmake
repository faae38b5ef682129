# A test for each target in this folder; fuzz.py says how to write one. It builds them with
# sanitizers of its own, so a sanitizer run would only repeat them.
file(GLOB targets "${SOURCE}/test/fuzz/*.cpp")
if(NOT HAVE_OFI)
  list(FILTER targets EXCLUDE REGEX "/ofi_[^/]*$")
endif()
foreach(target IN LISTS targets)
  get_filename_component(name "${target}" NAME_WE)
  plain_test(fuzz.${name} TIMEOUT 300 TAGS no-sanitizer
    COMMAND "${PYTHON}" "${SOURCE}/test/fuzz/fuzz.py" ${name})
endforeach()
