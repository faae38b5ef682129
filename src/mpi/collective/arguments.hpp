// What the collectives' entry functions share: the checks of raw arguments, and the choice of form.
#pragma once

#include "coll/forms.hpp"
#include "mpi/arguments/checks.hpp"

namespace tern::mpi {

inline ch3::Request* carry_out(Comm& comm, coll::Call&& call, Form form) {
  call.by_user = true;
  if (form == Form::blocking) {
    coll::run(comm, call);
    return nullptr;
  }
  return form == Form::nonblocking ? &coll::start(comm, call) : &coll::prepare(comm, call);
}

// What a process does in a rooted collective. In an intracommunicator the root does both.
struct Role {
  Role(const Comm& comm, int root) noexcept
      : is_root(root == (comm.is_inter() ? MPI_ROOT : comm.rank())), has_own_block(root >= 0) {}

  bool is_root;
  bool has_own_block;
};

[[noreturn, gnu::cold]] void fail_overlap();

// Catches the usual way of forgetting MPI_IN_PLACE.
inline void check_distinct(const Buffer& send, const Buffer& receive) {
  if (send.base == receive.base && send.type == receive.type && send.bytes() != 0 &&
      receive.bytes() != 0) {
    fail_overlap();
  }
}

// The buffer that an intracommunicator allows to be MPI_IN_PLACE. `other` is this process's block
// on the other side of the call.
inline Buffer checked_or_in_place(const RawBuffer& raw, const coll::Blocks& other,
                                  const Comm& comm) {
  if (comm.is_inter()) return raw.checked();
  if (raw.in_place()) return Buffer::of_bytes(MPI_IN_PLACE, 0);
  const Buffer buffer = raw.checked();
  check_distinct(buffer, other.at(comm.rank()));
  return buffer;
}

// One side of a v or w form. It must outlive the call that it describes.
class VaryingSide {
 public:
  struct Names {
    BufferNames buffer;
    const char* displacements;
  };

  VaryingSide(const void* base, Integers counts, Integers displacements, MPI_Datatype type) noexcept
      : base_(base), varying_{counts, displacements}, type_(type) {}
  VaryingSide(const void* base, Integers counts, Integers displacements,
              const MPI_Datatype* types) noexcept
      : base_(base), varying_{counts, displacements, types}, has_types_(true) {}

  [[nodiscard]] bool in_place() const noexcept { return base_ == MPI_IN_PLACE; }
  [[nodiscard]] coll::Blocks checked(std::size_t blocks, const Names& names) const;

 private:
  const void* base_;
  coll::Varying varying_;
  MPI_Datatype type_ = MPI_BYTE;
  bool has_types_ = false;
};

constexpr VaryingSide::Names kSendV{{"sendbuf", "sendcounts", "sendtype"}, "sdispls"};
constexpr VaryingSide::Names kReceiveV{{"recvbuf", "recvcounts", "recvtype"}, "rdispls"};
constexpr VaryingSide::Names kSendW{{"sendbuf", "sendcounts", "sendtypes"}, "sdispls"};
constexpr VaryingSide::Names kReceiveW{{"recvbuf", "recvcounts", "recvtypes"}, "rdispls"};
constexpr VaryingSide::Names kScattered{kSendV.buffer, "displs"};
constexpr VaryingSide::Names kGathered{kReceiveV.buffer, "displs"};

}  // namespace tern::mpi
