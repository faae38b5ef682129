EXTRA_DIST += %D%/tests.cmake %D%/test_environments.py %D%/test_valgrind.py
test_units_SOURCES += test/mpid/nemesis_test.cpp test/mpid/conversation.hpp \
  test/mpid/conversation_test.cpp test/mpid/lending_test.cpp test/mpid/protocol_test.cpp
check_PROGRAMS += test/mpid/cases
test_mpid_cases_SOURCES = test/mpid/counted.cpp test/mpid/lending.cpp test/mpid/polling.cpp test/mpid/restricted.cpp test/mpid/restrictions.hpp \
  test/mpid/local.cpp test/mpid/long_messages.cpp test/mpid/numbers.hpp test/mpid/overlap.cpp \
  test/mpid/waiting.cpp
test_mpid_cases_LDADD = $(MPI_TEST_LIBS)
test_mpid_cases_LDFLAGS = -no-install
