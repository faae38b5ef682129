EXTRA_DIST += \
  %D%/slurm.py \
  %D%/test_client.py \
  %D%/test_foreign.py \
  %D%/test_growth.py \
  %D%/tests.cmake

check_PROGRAMS += test/pmi/lone_rank
test_pmi_lone_rank_SOURCES = %D%/lone_rank.cpp
test_pmi_lone_rank_LDADD = lib/libmpi.la
test_pmi_lone_rank_LDFLAGS = -no-install

# Without -rpath, libtool would make an archive.
check_LTLIBRARIES += test/pmi/tern-netmod-mirror.la
test_pmi_tern_netmod_mirror_la_SOURCES = %D%/mirror.cpp
test_pmi_tern_netmod_mirror_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)
