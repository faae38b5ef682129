#include "mpi/collective/arguments.hpp"

namespace tern::mpi {

void fail_overlap() {
  fail(MPI_ERR_BUFFER, "sendbuf and recvbuf are the same memory; use MPI_IN_PLACE for that");
}

coll::Blocks VaryingSide::checked(std::size_t blocks, const Names& names) const {
  checked_counts(varying_.counts, blocks, names.buffer.count);
  checked_displacements(varying_.displacements, blocks, names.displacements);
  if (has_types_) check_array(varying_.types, static_cast<Count>(blocks), names.buffer.type);
  for (std::size_t index = 0; index < blocks; ++index) {
    // With MPI_BOTTOM, the displacement may be the address.
    const void* place =
        base_ == MPI_BOTTOM ? coll::displaced(base_, varying_.displacements[index]) : base_;
    checked_buffer(place, varying_.counts[index], has_types_ ? varying_.types[index] : type_,
                   names.buffer);
  }
  return {checked_buffer(base_, 0, type_, names.buffer), &varying_};
}

}  // namespace tern::mpi
