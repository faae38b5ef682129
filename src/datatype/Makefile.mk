libcore_la_SOURCES += \
  src/datatype/cursor.hpp \
  src/datatype/datatype.hpp \
  src/datatype/op.hpp
