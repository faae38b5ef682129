// What other languages, other ABIs and profilers call, and the symbols that mpi.h's constants name.
#include "api/interop.hpp"

#include <cstring>

#include "gpu/watch.hpp"
#include "mpi/io/handle.hpp"
#include "mpid/ch3/lock.hpp"

namespace {

// Only their addresses matter.
int unweighted;
int weights_empty;
MPI_Status status_ignore;
MPI_Status statuses_ignore;
char all_handles;

// A status is the same five integers in every language.
template <class From, class To>
void copy_status(const From* from, To* to) {
  static_assert(sizeof(MPI_Status) == sizeof(MPI_F08_status));
  static_assert(sizeof(MPI_Status) == sizeof(MPI_Fint) * MPI_F_STATUS_SIZE);
  for (const void* status : {static_cast<const void*>(from), static_cast<const void*>(to)}) {
    if (status == MPI_F_STATUS_IGNORE || status == MPI_F_STATUSES_IGNORE ||
        status == MPI_F08_STATUS_IGNORE || status == MPI_F08_STATUSES_IGNORE) {
      tern::fail(MPI_ERR_ARG, "Fortran's MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE hold no status");
    }
  }
  std::memmove(to, from, sizeof(MPI_Status));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the ABI dictates these names.
int* const MPI_UNWEIGHTED = &unweighted;
int* const MPI_WEIGHTS_EMPTY = &weights_empty;
MPI_Fint* MPI_F_STATUS_IGNORE = &status_ignore.count_lo;
MPI_Fint* MPI_F_STATUSES_IGNORE = &statuses_ignore.count_lo;
MPI_F08_status* MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(&status_ignore);
MPI_F08_status* MPI_F08_STATUSES_IGNORE = reinterpret_cast<MPI_F08_status*>(&statuses_ignore);
MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES =
    reinterpret_cast<MPI_T_pvar_handle>(&all_handles);

int MPIR_Dup_fn(MPI_Comm /*old_handle*/, int /*keyval*/, void* /*extra_state*/, void* value_in,
                void* value_out, int* flag) {
  *static_cast<void**>(value_out) = value_in;
  *flag = 1;
  return MPI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)

namespace tern::mpi {

// Fortran's handles are C's.
int same_handle(int handle) { return handle; }

int file_toint(MPI_File handle) { return file_number(handle); }
MPI_File file_fromint(int handle) { return file_pointer(handle); }

void status_c2f(const MPI_Status& c_status, MPI_Fint* f_status) {
  copy_status(&c_status, f_status);
}
void status_f2c(const MPI_Fint* f_status, MPI_Status& c_status) {
  copy_status(f_status, &c_status);
}

void status_c2f08(const MPI_Status& c_status, MPI_F08_status* f08_status) {
  copy_status(&c_status, f08_status);
}

void status_f082c(const MPI_F08_status* f08_status, MPI_Status& c_status) {
  copy_status(f08_status, &c_status);
}

void status_f2f08(const MPI_Fint* f_status, MPI_F08_status* f08_status) {
  copy_status(f_status, f08_status);
}

void status_f082f(const MPI_F08_status* f08_status, MPI_Fint* f_status) {
  copy_status(f08_status, f_status);
}

// The standard gives this call no effect: it exists for profilers to intercept.
int pcontrol(int /*level*/) { return MPI_SUCCESS; }

int query_cuda_support() {
  const ch3::Locked locked;
  return gpu::load_driver() ? 1 : 0;
}

// Of ROCm and Level Zero.
int no_support() { return 0; }

void gpu_query_support(int gpu_type, bool& is_supported) {
  if (gpu_type < MPIX_GPU_SUPPORT_CUDA || gpu_type > MPIX_GPU_SUPPORT_HIP) {
    fail(MPI_ERR_ARG, "gpu_type is {}, but must be MPIX_GPU_SUPPORT_CUDA, _ZE or _HIP", gpu_type);
  }
  is_supported = gpu_type == MPIX_GPU_SUPPORT_CUDA && gpu::load_driver();
}

void gpu_query_buffer(const void* buf, bool& on_gpu) { on_gpu = gpu::holds(buf); }

}  // namespace tern::mpi
