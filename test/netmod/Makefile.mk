EXTRA_DIST += test/harness/namespaces.py %D%/tests.cmake %D%/faults.py %D%/jobs.py %D%/running.py

check_PROGRAMS += test/netmod/cases
test_netmod_cases_SOURCES = test/netmod/cases.cpp test/netmod/letting_go.cpp
test_netmod_cases_LDADD = $(MPI_TEST_LIBS)
test_netmod_cases_LDFLAGS = -no-install

check_PROGRAMS += test/netmod/conformance
test_netmod_conformance_SOURCES = \
  test/netmod/conformance.cpp \
  test/netmod/member.cpp \
  test/netmod/member.hpp \
  test/netmod/tcp.cpp
test_netmod_conformance_LDADD = libnetmod.la libbase.la $(GTEST_LIBS)
test_netmod_conformance_LDFLAGS = -no-install

if WITH_OFI
# libfabric loads any *-fi.so in FI_PROVIDER_PATH. Without -rpath, libtool would make an archive.
check_LTLIBRARIES += test/netmod/libstrict-fi.la
test_netmod_libstrict_fi_la_SOURCES = test/netmod/strict_provider.cpp
test_netmod_libstrict_fi_la_CPPFLAGS = $(AM_CPPFLAGS) $(FABRIC_CFLAGS)
test_netmod_libstrict_fi_la_LIBADD = $(FABRIC_LIBS)
test_netmod_libstrict_fi_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir) -Wl,-z,nodelete
endif

EXTRA_DIST += test/fuzz
clean-local: clean-fuzz
clean-fuzz:
	rm -rf test/fuzz/out
