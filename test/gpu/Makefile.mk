EXTRA_DIST += %D%/tests.cmake %D%/cuda_driver.hpp %D%/standin.hpp %D%/functions.cmake

# The stand-in for CUDA's driver. Without -rpath, libtool would make an archive.
check_LTLIBRARIES += test/gpu/driver/libcuda.la
test_gpu_driver_libcuda_la_SOURCES = %D%/driver/contexts.cpp %D%/driver/copies.cpp \
  %D%/driver/driver.hpp %D%/driver/entry.cpp %D%/driver/ipc.cpp %D%/driver/kernels.cpp \
  %D%/driver/memory.cpp %D%/driver/streams.cpp %D%/driver/virtual_memory.cpp
test_gpu_driver_libcuda_la_LDFLAGS = -version-info 1:0:0 -rpath $(abs_builddir) -Wl,-z,nodelete

# A program links it by CUDA_TEST_FLAGS, unseen by libtool, which would record its path. So
# LD_LIBRARY_PATH chooses between the stand-in and a real driver.
CUDA_STANDIN = test/gpu/lib/libcuda.so.1
CUDA_TEST_FLAGS = -Wl,--push-state,--no-as-needed,$(CUDA_STANDIN),--pop-state
CLEANFILES += $(CUDA_STANDIN)
$(CUDA_STANDIN): test/gpu/driver/libcuda.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f test/gpu/driver/.libs/libcuda.so.1 $@

check_PROGRAMS += test/gpu/rules
test_gpu_rules_SOURCES = %D%/rules.cpp
test_gpu_rules_LDADD = $(MPI_TEST_LIBS)
test_gpu_rules_LDFLAGS = -no-install $(CUDA_TEST_FLAGS)
EXTRA_test_gpu_rules_DEPENDENCIES = $(CUDA_STANDIN)

# Preloaded into the MPI suite's programs, it moves their buffers into CUDA memory.
check_LTLIBRARIES += test/gpu/shim/libshim.la
test_gpu_shim_libshim_la_SOURCES = %D%/shim/call.cpp %D%/shim/call.hpp %D%/shim/mirror.cpp \
  %D%/shim/mirror.hpp %D%/shim/spans.cpp %D%/shim/spans.hpp
nodist_test_gpu_shim_libshim_la_SOURCES = %D%/shim/wrappers.cpp
test_gpu_shim_libshim_la_LIBADD = lib/libmpi.la
test_gpu_shim_libshim_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir) $(CUDA_TEST_FLAGS)
EXTRA_test_gpu_shim_libshim_la_DEPENDENCIES = $(CUDA_STANDIN)
EXTRA_DIST += %D%/shim/generate.py
CLEANFILES += %D%/shim/wrappers.cpp
test/gpu/shim/wrappers.cpp: test/gpu/shim/generate.py $(API_TABLE) $(API_GENERATOR)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	  $(PYTHON) -B $(srcdir)/test/gpu/shim/generate.py $(srcdir) >$@.new && mv $@.new $@
