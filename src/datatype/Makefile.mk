libcore_la_SOURCES += \
  src/datatype/checked.hpp \
  src/datatype/construct.cpp \
  src/datatype/construct.hpp \
  src/datatype/copy_loops.cpp \
  src/datatype/copy_loops.hpp \
  src/datatype/cursor.cpp \
  src/datatype/cursor.hpp \
  src/datatype/datatype.cpp \
  src/datatype/datatype.hpp \
  src/datatype/external32.cpp \
  src/datatype/external32.hpp \
  src/datatype/kernels.cpp \
  src/datatype/kernels.hpp \
  src/datatype/layout.cpp \
  src/datatype/layout.hpp \
  src/datatype/op.cpp \
  src/datatype/op.hpp \
  src/datatype/predefined.cpp \
  src/datatype/scalar.hpp \
  src/datatype/signature.hpp \
  src/datatype/stripes.cpp \
  src/datatype/stripes.hpp
