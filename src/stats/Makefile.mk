# What needs no device, so that mpiexec can report on a job that did not finish.
noinst_LTLIBRARIES += libreport.la
libreport_la_SOURCES = \
  src/stats/report/delivery.cpp \
  src/stats/report/delivery.hpp \
  src/stats/report/json.cpp \
  src/stats/report/ledger.cpp \
  src/stats/report/ledger.hpp \
  src/stats/report/page.inc \
  src/stats/report/record.cpp \
  src/stats/report/record.hpp \
  src/stats/report/report.cpp \
  src/stats/report/report.hpp \
  src/stats/report/table.cpp

libcore_la_LIBADD += libreport.la
libcore_la_SOURCES += \
  src/stats/names.cpp \
  src/stats/names.hpp \
  src/stats/outputs.cpp \
  src/stats/outputs.hpp \
  src/stats/recorder.cpp \
  src/stats/recorder.hpp \
  src/stats/statistics.cpp \
  src/stats/statistics.hpp
