libcore_la_SOURCES += \
  src/stats/json.cpp \
  src/stats/names.cpp \
  src/stats/names.hpp \
  src/stats/outputs.cpp \
  src/stats/outputs.hpp \
  src/stats/page.inc \
  src/stats/record.cpp \
  src/stats/record.hpp \
  src/stats/recorder.cpp \
  src/stats/recorder.hpp \
  src/stats/report.cpp \
  src/stats/report.hpp \
  src/stats/statistics.cpp \
  src/stats/statistics.hpp \
  src/stats/table.cpp
