#include "binding/call_locks.hpp"

#include "mpi/rma/window.hpp"

namespace tern::binding {

namespace {

[[gnu::noinline]] Lane enter_in_general(MPI_Comm comm, int tag, int other_tag) noexcept {
  const bool outermost = ch3::enter_home();
  Comm* const found = mpi::detail::held<Comm>(comm);
  if (found == nullptr) return {comm, outermost, false};
  if (found->lanes.empty()) [[likely]] {
    ch3::move_to(ch3::only_channel(found->channel()), outermost);
    return {comm, outermost, false};
  }
  const Comm& lane = found->lane(tag);
  const Lane chosen{lane.given_handle(), outermost, tag == MPI_ANY_TAG};
  ch3::move_to(
      ch3::only_channel(lane.channel()) | ch3::only_channel(found->lane(other_tag).channel()),
      outermost);
  return chosen;
}

[[gnu::noinline]] bool enter_in_general(MPI_Win win) noexcept {
  const bool outermost = ch3::enter_home();
  if (const Window* const found = mpi::detail::held<Window>(win)) {
    ch3::move_to(ch3::only_channel(found->comm().channel()), outermost);
  }
  return outermost;
}

}  // namespace

Lane enter_for_communicator(MPI_Comm comm, int tag, int other_tag) noexcept {
  MPI_Comm chosen = comm;
  const auto find_channel = [&]() -> ch3::ChannelSet {
    Comm* found = Comm::find_recent(comm);
    if (found == nullptr || gpu::may_be_in_use()) return 0;
    if (!found->lanes.empty()) {
      if (tag != other_tag || tag < 0 || found->user_references == 0) return 0;
      found = &found->lane(tag);
      chosen = found->given_handle();
    }
    return ch3::only_channel(found->channel());
  };
  if (ch3::Locks::enter_by_bias(find_channel)) return {chosen, true, false};
  return enter_in_general(comm, tag, other_tag);
}

bool enter_for_window(MPI_Win win) noexcept {
  const auto find_channel = [&]() -> ch3::ChannelSet {
    const Window* const found = Window::find_recent(win);
    if (found == nullptr || gpu::may_be_in_use()) return 0;
    return ch3::only_channel(found->comm().channel());
  };
  return ch3::Locks::enter_by_bias(find_channel) || enter_in_general(win);
}

}  // namespace tern::binding
