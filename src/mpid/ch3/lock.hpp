// What an entry point holds (vci/locks.hpp). Below MPI_THREAD_MULTIPLE it only passes the gate
// (vci/gate.hpp).
#pragma once

#include "mpid/ch3/instance.hpp"

namespace tern::ch3 {

inline bool locks_in_use() noexcept { return instance.early.locks.in_use; }

// Each of these says whether the call is the thread's outermost. One that is not only adds to what
// is held, until the outermost ends.
[[gnu::noinline]] bool enter_library() noexcept;
// Holds a channel, so that handles can be looked up; then move_to() must follow.
inline bool enter_home() noexcept {
  return instance.early.locks.enter(only_channel(this_thread.home));
}
[[gnu::noinline]] void look_for_gpu() noexcept;
inline void move_to(ChannelSet channels, bool outermost) noexcept {
  Locks& locks = instance.early.locks;
  outermost ? locks.hold_only(channels) : locks.hold(channels);
  if (gpu::may_be_in_use()) [[unlikely]] {
    look_for_gpu();
  }
}
// Holds what those requests need. Handles that name none are passed over.
[[gnu::noinline]] bool enter_for_requests(int count, const MPI_Request* handles) noexcept;
// Waits for the helper thread to leave. False if the call must take locks instead.
[[gnu::noinline]] bool pass_barred_gate() noexcept;
[[gnu::noinline]] void leave_call(Gate::Entry entry) noexcept;

class CallLock {
 public:
  CallLock(const CallLock&) = delete;
  CallLock& operator=(const CallLock&) = delete;
  ~CallLock() {
    Gate& gate = instance.early.locks.gate;
    if (gate.may_just_leave(entry_)) [[likely]] {
      gate.leave();
    } else {
      leave_call(entry_);
    }
  }

 protected:
  // The helper thread has the whole library already, and must not touch the gate.
  template <class Enter>
  [[gnu::always_inline]] explicit CallLock(Enter enter, bool on_helper = false) noexcept {
    Gate& gate = instance.early.locks.gate;
    if (on_helper) [[unlikely]] {
      entry_ = Gate::Entry::nested;
      return;
    }
    if (gate.try_enter()) [[likely]] {
      if (!gate.barred()) [[likely]] {
        return;
      }
      if (pass_barred_gate()) return;
    }
    entry_ = locks_in_use() && enter() ? Gate::Entry::locked : Gate::Entry::nested;
  }

 private:
  Gate::Entry entry_ = Gate::Entry::plain;
};

// For a call that reads only what the helper thread never changes. Programs make such calls from
// any thread at any level, so it keeps away from the gate.
class ReadLock {
 public:
  ReadLock() noexcept {
    if (locks_in_use()) [[unlikely]] {
      outermost_ = enter_for_requests(0, nullptr);
    }
  }
  ReadLock(const ReadLock&) = delete;
  ReadLock& operator=(const ReadLock&) = delete;
  ~ReadLock() {
    if (outermost_) [[unlikely]] {
      leave_call(Gate::Entry::locked);
    }
  }

 private:
  bool outermost_ = false;
};

// The library lock. Within a call that held only a channel, it may first let other threads in.
class Locked : CallLock {
 public:
  Locked() noexcept : CallLock(enter_library, this_thread.is_helper) {}
};

// A channel, unless another thread is using it. It waits only if calls are serial.
class TryLocked : CallLock {
 public:
  explicit TryLocked(const Vci& vci) noexcept : CallLock([&] { return try_enter(vci.number); }) {}
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it tells of this scope.
  explicit operator bool() const noexcept { return !locks_in_use() || this_thread.wanted != 0; }

 private:
  static bool try_enter(int channel) noexcept;
};

// Gives every lock up for a scope: around a user's callback or a slow system call.
class Unlocked : Released {
 public:
  Unlocked() noexcept : Released(instance.early.locks, Waiters::tell) {}
};

// From now on every call holds the whole library, which the caller does.
void serialize_calls() noexcept;
// While it is not null and locks are in use, the hook runs at the end of each MPI call, where user
// code may do anything. Calls are then serial.
void set_end_of_call(void (*hook)() noexcept) noexcept;

}  // namespace tern::ch3
