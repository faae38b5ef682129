set(stats_env "PYTHONPATH=${SOURCE}/test/pm" "SANITIZE=${SANITIZE}" "HAVE_OFI=${HAVE_OFI}")

foreach(name counts outputs partial)
  plain_test(stats.${name} TIMEOUT 240 ENV ${stats_env} TAGS tracking
    COMMAND "${PYTHON}" -B "${SOURCE}/test/stats/test_${name}.py")
endforeach()
foreach(name launchers page)
  plain_test(stats.${name} TIMEOUT 240 ENV ${stats_env} TAGS tracking no-sanitizer
    COMMAND "${PYTHON}" -B "${SOURCE}/test/stats/test_${name}.py")
endforeach()
