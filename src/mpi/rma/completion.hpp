// Completing direct operations, and keeping the library alive in a loop of them.
#pragma once

#include <atomic>

#include "mpi/rma/window.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern::rma {

// The stores of direct operations may still be in this core's buffer.
//
// A flush fences for the window's puts. An accumulate needs no fence: it took effect, for every
// other accumulate, when it took the lock. Only a later plain read of this thread's, in any window,
// could overtake its store, so a get pays instead.
inline thread_local bool unfenced_accumulate [[gnu::tls_model("initial-exec")]] = false;

// Each pairs with the same fence, or the taking of a lock, in the rank that reads the window next.
inline void fence(Window& window) noexcept {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  window.unfenced_put = false;
}

inline void complete_direct_operations(Window& window) noexcept {
  if (window.unfenced_put) return fence(window);
  std::atomic_thread_fence(std::memory_order_acq_rel);
}

inline void before_direct_get(Window& window) noexcept {
  if (unfenced_accumulate) [[unlikely]] {
    unfenced_accumulate = false;
    fence(window);
  }
}

// The flushes inline all that they call.
[[gnu::noinline]] inline void serve_tasks(ch3::Vci& vci) noexcept { ch3::make_pass(vci); }

// Programs poll a window in a loop of calls that never wait. Such a rank must still serve others,
// and give way to the one that it is waiting for.
inline void count_synchronisation(Window& window) noexcept {
  if (--window.calls_before_yield == 0) [[unlikely]] {
    window.calls_before_yield = Window::kCallsBetweenYields;
    return ch3::found_nothing();
  }
  ch3::Vci& vci = window.comm().vci();
  if (vci.tasks.any_due()) [[unlikely]] {
    return serve_tasks(vci);
  }
  ch3::count_pass(vci);
}

}  // namespace tern::rma
