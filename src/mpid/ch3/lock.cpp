#include "mpid/ch3/lock.hpp"

namespace tern::ch3 {

// Nothing guards a GPU's streams and mappings, or the search for its driver, but the library lock.
void look_for_gpu() noexcept {
  Locks& locks = instance.early.locks;
  if (locks.serial() || !locks.several_open()) return;
  const Holding library(locks, kLibrary);
  if (gpu::driver() != nullptr) serialize_calls();
}

bool enter_library() noexcept {
  const bool outermost = instance.early.locks.enter(kLibrary);
  if (gpu::may_be_in_use()) look_for_gpu();
  return outermost;
}

bool enter_for_requests(int count, const MPI_Request* handles) noexcept {
  ChannelSet needed = 0;
  for (int i = 0; handles != nullptr && i < count; ++i) {
    if (handles[i] == Request::kCompletedSend) continue;
    const Request* const request = device().requests.at(Request::index_of(handles[i]));
    if (request != nullptr) needed |= request->locks;
  }
  // With no request that has a channel, any that this thread has a bias for will do.
  const auto any_biased = [] {
    return gpu::may_be_in_use() ? 0 : this_thread.held & -this_thread.held;
  };
  if (needed == 0 && Locks::enter_by_bias(any_biased)) return true;
  const bool outermost =
      instance.early.locks.enter(needed != 0 ? needed : only_channel(this_thread.home));
  if (gpu::may_be_in_use()) look_for_gpu();
  return outermost;
}

bool pass_barred_gate() noexcept {
  if (locks_in_use()) return instance.early.locks.gate.leave_to_locks(), false;
  device().helper.make_way();
  return true;
}

void leave_call(Gate::Entry entry) noexcept {
  if (entry == Gate::Entry::nested) return;
  if (this_thread.news != 0) device().helper.take_news(std::exchange(this_thread.news, 0));
  Locks& locks = instance.early.locks;
  if (entry == Gate::Entry::locked) {
    // Only the call that ends their use finds them unused.
    const bool in_use = locks.in_use;
    locks.leave();
    if (in_use) return;
  }
  locks.gate.has_news = 0;
  locks.gate.leave();
}

bool TryLocked::try_enter(int channel) noexcept {
  Locks& locks = instance.early.locks;
  if (this_thread.wanted != 0) return locks.hold(only_channel(channel)), false;
  if (!locks.try_enter(channel)) return false;
  move_to(locks.serial() ? kLibrary : only_channel(channel), true);
  return true;
}

void serialize_calls() noexcept {
  instance.has_device() ? serialize_calls(device()) : instance.early.locks.serialize();
}

void set_end_of_call(void (*hook)() noexcept) noexcept {
  serialize_calls();
  instance.early.locks.set_end_of_call(hook);
}

}  // namespace tern::ch3
