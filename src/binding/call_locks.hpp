// What an entry point with the `channel` mark holds, in place of the library lock. A handle that
// names nothing holds some channel, and is refused afterwards.
#pragma once

#include "mpi/arguments/checks.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::binding {

struct Lane {
  MPI_Comm comm;
  bool outermost;
  bool refuses_any_tag;
};
// `other_tag` is a second that the call will use.
[[gnu::noinline]] Lane enter_for_communicator(MPI_Comm comm, int tag, int other_tag) noexcept;
[[gnu::noinline]] bool enter_for_window(MPI_Win win) noexcept;

class ChannelLock : ch3::CallLock {
 public:
  struct OfWindow {};
  struct OfRequests {};

  explicit ChannelLock(MPI_Comm comm) noexcept
      : CallLock([&] { return enter_for_communicator(comm, kNoTag, kNoTag).outermost; }) {}
  // The call goes on with the tag's lane in place of its communicator (comm/comm.hpp).
  ChannelLock(MPI_Comm& comm, int& tag) noexcept
      : CallLock([&] {
          const Lane lane = enter_for_communicator(comm, tag, tag);
          comm = lane.comm;
          if (lane.refuses_any_tag) tag = mpi::kRefusedAnyTag;
          return lane.outermost;
        }) {}
  ChannelLock(MPI_Comm comm, int send_tag, int receive_tag) noexcept
      : CallLock([&] { return enter_for_communicator(comm, receive_tag, send_tag).outermost; }) {}
  ChannelLock(OfWindow /*kind*/, MPI_Win win) noexcept
      : CallLock([&] { return enter_for_window(win); }) {}
  ChannelLock(OfRequests /*kind*/, int count, const MPI_Request* requests) noexcept
      : CallLock([&] { return ch3::enter_for_requests(count, requests); }) {}

 private:
  static constexpr int kNoTag = MPI_ANY_TAG - 1;
};

}  // namespace tern::binding
