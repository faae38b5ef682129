#include "fortran/copies.hpp"

#include <algorithm>

namespace tern::fortran {
namespace {

using Copies = std::vector<Copy>;

int fill_copies(void* copies) {
  for (const Copy& copy : *static_cast<Copies*>(copies)) copy.fill();
  return MPI_SUCCESS;
}

int write_copies_back(void* copies) {
  for (const Copy& copy : *static_cast<Copies*>(copies)) copy.write_back();
  return MPI_SUCCESS;
}

// A freed request completes where MPI cannot be called, as writing to a GPU would need.
int check_copies_need_no_mpi(void* copies) {
  const bool need = std::ranges::any_of(*static_cast<Copies*>(copies), &Copy::writes_to_gpu);
  return need ? MPI_ERR_REQUEST : MPI_SUCCESS;
}

int drop_copies(void* copies) {
  delete static_cast<Copies*>(copies);
  return MPI_SUCCESS;
}

}  // namespace

Copy::Copy(ArrayLayout layout, Use use)
    : layout_(std::move(layout)),
      use_(use),
      data_(std::make_unique_for_overwrite<char[]>(layout_.bytes())) {
  layout_.locate();
  fill();
}

void Copy::write_back() const {
  if (use_ == Use::written) layout_.scatter(data());
}

void keep_copies(MPI_Request request, std::vector<Copy> copies) {
  PMPIX_Request_watch(request, fill_copies, write_copies_back, check_copies_need_no_mpi,
                      drop_copies, new Copies(std::move(copies)));
}

}  // namespace tern::fortran
