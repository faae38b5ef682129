// What other languages and ABIs call. None of it needs MPI to be initialised.
#include <dlfcn.h>

#include <array>
#include <cstring>

#include "harness/cases.hpp"

MPI_CASE(bare_interop, fortran_handles_equal_c_handles) {
  CHECK_EQ(MPI_Comm_c2f(MPI_COMM_WORLD), MPI_COMM_WORLD);
  CHECK_EQ(MPI_Comm_f2c(MPI_COMM_NULL), MPI_COMM_NULL);
  CHECK_EQ(MPI_Type_f2c(MPI_Type_c2f(MPI_DOUBLE_INT)), MPI_DOUBLE_INT);
  CHECK_EQ(MPI_Op_f2c(MPI_Op_c2f(MPI_SUM)), MPI_SUM);
  CHECK_EQ(MPI_Request_f2c(MPI_Request_c2f(MPI_REQUEST_NULL)), MPI_REQUEST_NULL);
}

MPI_CASE(bare_interop, a_status_survives_every_conversion) {
  const MPI_Status original{1, 2, 3, 4, 5};
  std::array<MPI_Fint, MPI_F_STATUS_SIZE> f{};
  MPI_F08_status f08{};
  MPI_Status back{};
  OK(MPI_Status_c2f(&original, f.data()));
  CHECK(f[MPI_F_SOURCE] == 3 && f[MPI_F_TAG] == 4 && f[MPI_F_ERROR] == 5);
  OK(MPI_Status_f2f08(f.data(), &f08));
  OK(MPI_Status_f082c(&f08, &back));
  f = {};
  f08 = {};
  OK(MPI_Status_c2f08(&back, &f08));
  OK(MPI_Status_f082f(&f08, f.data()));
  back = {};
  OK(MPI_Status_f2c(f.data(), &back));
  CHECK(std::memcmp(&original, &back, sizeof back) == 0);
}

MPI_CASE(bare_interop, the_standard_abi_and_gpus_are_denied) {
  int major = 0;
  int minor = 0;
  OK(MPI_Abi_get_version(&major, &minor));
  CHECK(major == -1 && minor == -1);
  int supported = 1;
  OK(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &supported));
  CHECK_EQ(supported + MPIX_Query_hip_support(), 0);
  CHECK_EQ(MPIX_Query_cuda_support(), dlopen("libcuda.so.1", RTLD_LAZY) != nullptr);
  CHECK_EQ(MPIX_Query_ze_support(), 0);
  OK(MPI_Pcontrol(1, "anything", 2));
}

MPI_CASE(interop, ignored_statuses_cannot_be_converted) {
  MPI_Status status{};
  std::array<MPI_Fint, MPI_F_STATUS_SIZE> f{};
  CHECK_CLASS(MPI_Status_c2f(MPI_STATUS_IGNORE, f.data()), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Status_c2f(&status, MPI_F_STATUS_IGNORE), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Status_f082c(MPI_F08_STATUSES_IGNORE, &status), MPI_ERR_ARG);
  CHECK_CLASS(MPIX_GPU_query_support(99, f.data()), MPI_ERR_ARG);
}
