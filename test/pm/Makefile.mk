EXTRA_DIST += \
  %D%/launching.py \
  %D%/test_endings.py \
  %D%/test_flags.py \
  %D%/test_hybrid.py \
  %D%/test_leftovers.py \
  %D%/test_spawn.py \
  %D%/test_sshd.py \
  %D%/test_streams.py \
  %D%/test_surroundings.py \
  %D%/tests.cmake

test_units_SOURCES += %D%/parsers_test.cpp
test_units_LDADD += libplan.la libbase.la

check_PROGRAMS += test/pm/actor
test_pm_actor_SOURCES = %D%/actor.cpp
test_pm_actor_LDADD = lib/libmpi.la
test_pm_actor_LDFLAGS = -no-install
