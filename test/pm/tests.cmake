unit_test(Launcher)
unit_test(HugeReport TAGS no-sanitizer)

foreach(name endings flags hybrid leftovers spawn sshd streams surroundings)
  plain_test(pm.${name} TIMEOUT 240 TAGS sleeps ENV "SANITIZE=${SANITIZE}"
    COMMAND "${PYTHON}" -B "${SOURCE}/test/pm/test_${name}.py")
endforeach()
