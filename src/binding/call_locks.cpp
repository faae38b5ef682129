#include "binding/call_locks.hpp"

#include "mpi/rma/window.hpp"

namespace tern::binding {

Lane enter_for_communicator(MPI_Comm comm, int tag, int other_tag) noexcept {
  const bool outermost = ch3::enter_home();
  Comm* const found = mpi::detail::held<Comm>(comm);
  if (found == nullptr) return {comm, outermost, false};
  if (found->lanes.empty()) [[likely]] {
    ch3::move_to(ch3::only_channel(found->channel()), outermost);
    return {comm, outermost, false};
  }
  const Comm& lane = found->lane(tag);
  const Lane chosen{lane.handle(), outermost, tag == MPI_ANY_TAG};
  ch3::move_to(
      ch3::only_channel(lane.channel()) | ch3::only_channel(found->lane(other_tag).channel()),
      outermost);
  return chosen;
}

bool enter_for_window(MPI_Win win) noexcept {
  const bool outermost = ch3::enter_home();
  if (const Window* const found = mpi::detail::held<Window>(win)) {
    ch3::move_to(ch3::only_channel(found->comm().channel()), outermost);
  }
  return outermost;
}

}  // namespace tern::binding
