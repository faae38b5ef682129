EXTRA_DIST += %D%/tests.cmake
check_PROGRAMS += test/gpu/cases/cases
test_gpu_cases_cases_SOURCES = %D%/messages.cpp %D%/reductions.cpp %D%/streams.cpp \
  %D%/support.cpp %D%/support.hpp %D%/windows.cpp
test_gpu_cases_cases_LDADD = $(MPI_TEST_LIBS)
test_gpu_cases_cases_LDFLAGS = -no-install $(CUDA_TEST_FLAGS)
EXTRA_test_gpu_cases_cases_DEPENDENCIES = $(CUDA_STANDIN)

check_PROGRAMS += test/gpu/cases/loading
test_gpu_cases_loading_SOURCES = %D%/loading.cpp
test_gpu_cases_loading_LDADD = $(MPI_TEST_LIBS)
test_gpu_cases_loading_LDFLAGS = -no-install
