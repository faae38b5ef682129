check_PROGRAMS += test/stats/traffic
test_stats_traffic_SOURCES = test/stats/traffic.cpp
test_stats_traffic_LDADD = lib/libmpi.la
test_stats_traffic_LDFLAGS = -no-install
EXTRA_DIST += \
  test/stats/format_1.json \
  test/stats/probe.js \
  test/stats/reporting.py \
  test/stats/test_counts.py \
  test/stats/test_launchers.py \
  test/stats/test_outputs.py \
  test/stats/test_page.py \
  test/stats/test_partial.py \
  test/stats/tests.cmake
