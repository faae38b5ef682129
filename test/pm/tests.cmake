unit_test(Launcher)

foreach(name endings flags spawn sshd streams)
  plain_test(pm.${name} TIMEOUT 240 ENV "SANITIZE=${SANITIZE}"
    COMMAND "${PYTHON}" -B "${SOURCE}/test/pm/test_${name}.py")
endforeach()
