// MPI_Comm_disconnect, which must work when some of the processes are dead.
#include "api/dynamic.hpp"
#include "coll/core/tags.hpp"
#include "mpi/communicator/lifetime.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::mpi {
namespace {

constexpr int kDisconnectTag = coll::dynamic_tag(0);

// Failures are ignored: the dead have nothing left to wait for.
void signal_and_await(Comm& comm, int to, int from) {
  const Buffer nothing = Buffer::of_bytes(nullptr, 0);
  ch3::Request& send = ch3::start_send(comm, nothing, to, kDisconnectTag);
  ch3::receive(comm, nothing, from, kDisconnectTag);
  ch3::wait(send);
  send.release();
}

// A dissemination barrier. Unlike a collective's, every step is taken whatever befell the last.
void meet_survivors(Comm& comm) {
  const long size = comm.size();
  for (long distance = 1; distance < size; distance *= 2) {
    signal_and_await(comm, static_cast<int>((comm.rank() + distance) % size),
                     static_cast<int>((comm.rank() + size - distance) % size));
  }
}

}  // namespace

void comm_disconnect(Comm& comm) {
  retire(comm);
  const auto is_quiet = [](const Ref<Comm>& each) { return !each->has_transfers(); };
  ch3::wait_until([&] { return is_quiet(&comm) && std::ranges::all_of(comm.lanes, is_quiet); });
  // Before any member can return, and so fail with no further harm to the others.
  comm.ties.reset();
  if (!comm.is_inter()) return meet_survivors(comm);
  meet_survivors(*comm.local);
  if (comm.rank() == 0) signal_and_await(comm, 0, 0);
  meet_survivors(*comm.local);
}

}  // namespace tern::mpi
