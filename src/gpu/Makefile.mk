libcore_la_SOURCES += \
  src/gpu/block_pool.cpp \
  src/gpu/block_pool.hpp \
  src/gpu/cuda.cpp \
  src/gpu/cuda_api.hpp \
  src/gpu/cuda_kernels.cpp \
  src/gpu/cuda_kernels.hpp \
  src/gpu/driver.hpp \
  src/gpu/gpu.cpp \
  src/gpu/gpu.hpp \
  src/gpu/ipc.cpp \
  src/gpu/ipc.hpp \
  src/gpu/open_context.hpp \
  src/gpu/watch.cpp \
  src/gpu/watch.hpp

pkglib_LTLIBRARIES += lib/tern/tern-marker.la
lib_tern_tern_marker_la_SOURCES = src/gpu/marker.c
lib_tern_tern_marker_la_LDFLAGS = -module -avoid-version
