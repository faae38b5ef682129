#include "mpi/io/arbiter.hpp"

#include "api/rma.hpp"
#include "coll/coll.hpp"
#include "mpi/rma/issue.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::io {
namespace {

constexpr int kKeeper = 0;

rma::Place pointer_place() {
  return {kKeeper, 0, sizeof(Arbiter::Pointer), &Datatype::predefined(MPI_BYTE)};
}

}  // namespace

Arbiter::Arbiter(Comm& comm) {
  const bool keeps = comm.rank() == kKeeper;
  void* base = nullptr;
  mpi::win_allocate(keeps ? sizeof(Pointer) : 0, 1, nullptr, comm, base, window_);
  window_->comm().name = comm.name;
  if (keeps) new (base) Pointer;
  coll::barrier(comm);
}

void Arbiter::close() { mpi::win_free(*window_); }

Arbiter::~Arbiter() = default;

void Arbiter::in_turn(const std::function<void()>& action) {
  const std::lock_guard threads(threads_);
  const ch3::Locked locked;
  mpi::win_lock(MPI_LOCK_EXCLUSIVE, kKeeper, 0, *window_);
  try {
    mpi::win_flush(kKeeper, *window_);  // another node's lock is not asked for until then
    const ch3::Unlocked unlocked;
    action();
  } catch (...) {
    mpi::win_unlock(kKeeper, *window_);
    throw;
  }
  mpi::win_unlock(kKeeper, *window_);
}

Arbiter::Pointer Arbiter::load() {
  const ch3::Locked locked;
  Pointer pointer;
  rma::issue_get(*window_, pointer_place(), Buffer::of_bytes(&pointer, sizeof pointer), false);
  mpi::win_flush(kKeeper, *window_);
  return pointer;
}

void Arbiter::store(const Pointer& pointer) {
  const ch3::Locked locked;
  rma::issue_put(*window_, pointer_place(), Buffer::of_bytes(&pointer, sizeof pointer), false);
  mpi::win_flush_local(kKeeper, *window_);
}

}  // namespace tern::io
