// A program that is not linked to CUDA's driver, and loads it late or never.
#include <dlfcn.h>
#include <mpi-ext.h>

#include <cstring>
#include <string>

#include "gpu/cuda_driver.hpp"
#include "harness/cases.hpp"

namespace {

constexpr char kDriver[] = "libcuda.so.1";

std::string granted(const char* request) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Session session = MPI_SESSION_NULL;
  OK(MPI_Info_create(&info));
  OK(MPI_Info_set(info, "mpi_memory_alloc_kinds", request));
  OK(MPI_Session_init(info, MPI_ERRORS_RETURN, &session));
  OK(MPI_Info_free(&info));
  OK(MPI_Session_get_info(session, &info));
  char value[MPI_MAX_INFO_VAL] = {};
  int length = sizeof value;
  int found = 0;
  OK(MPI_Info_get_string(info, "mpi_memory_alloc_kinds", &length, value, &found));
  OK(MPI_Info_free(&info));
  OK(MPI_Session_finalize(&session));
  return value;
}

}  // namespace

#define DRIVER(name) (reinterpret_cast<decltype(cuda::name)*>(dlsym(driver, #name)))

MPI_CASE(late, the_driver_is_found_whenever_it_is_loaded) {
  const int other = 1 - test::rank;
  long value = test::rank;
  const auto swap = [&](void* buffer) {
    OK(MPI_Sendrecv_replace(buffer, 1, MPI_LONG, other, 0, other, 0, MPI_COMM_WORLD,
                            MPI_STATUS_IGNORE));
  };
  // A library that comes and goes is neither kept nor in the way.
  void* const passing = dlopen("libBrokenLocale.so.1", RTLD_LAZY);
  for (int turn = 0; turn < 100; ++turn) swap(&value);
  CHECK(passing != nullptr && dlclose(passing) == 0);
  CHECK(dlopen("libBrokenLocale.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr);
  CHECK(dlopen(kDriver, RTLD_LAZY | RTLD_NOLOAD) == nullptr);

  void* const driver = dlopen(kDriver, RTLD_LAZY);
  CHECK(driver != nullptr);
  cuda::Context context = nullptr;
  void* memory = nullptr;
  CHECK_EQ(DRIVER(cuInit)(0), 0);
  CHECK_EQ(DRIVER(cuDevicePrimaryCtxRetain)(&context, 0), 0);
  CHECK_EQ(DRIVER(cuCtxSetCurrent)(context), 0);
  CHECK_EQ(DRIVER(cuMemAlloc_v2)(&memory, sizeof value), 0);
  OK(MPI_Sendrecv(&value, 1, MPI_LONG, other, 0, memory, 1, MPI_LONG, other, 0, MPI_COMM_WORLD,
                  MPI_STATUS_IGNORE));
  value = -1;
  OK(MPI_Sendrecv(memory, 1, MPI_LONG, other, 0, &value, 1, MPI_LONG, other, 0, MPI_COMM_WORLD,
                  MPI_STATUS_IGNORE));
  CHECK_EQ(value, test::rank);
}

MPI_CASE(bare_queries, tell_whether_the_host_has_the_driver) {
  static_assert(MPIX_CUDA_AWARE_SUPPORT == 1);
  const std::string kinds = granted("cuda:device,rocm,CUDA,cuda:shared,cuda:managed:host");
  const bool has_driver = dlopen(kDriver, RTLD_LAZY) != nullptr;
  CHECK(kinds == (has_driver ? "mpi,system,cuda:device,CUDA,cuda:managed:host" : "mpi,system"));
  int supported = -1;
  OK(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported));
  CHECK_EQ(supported, has_driver);
  CHECK_EQ(MPIX_Query_cuda_support(), has_driver);
}
