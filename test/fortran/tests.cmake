if(HAVE_FORTRAN)
  foreach(class Tern Mpich)
    string(TOLOWER ${class} name)
    plain_test(fortran.${name} TIMEOUT 240 ENV "PYTHONPATH=${SOURCE}/test/binding" TAGS no-sanitizer
      COMMAND "${PYTHON}" -B "${SOURCE}/test/fortran/test_fortran.py" ${class})
  endforeach()
endif()
