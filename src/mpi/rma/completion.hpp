// Completing direct operations, and keeping the library alive in a loop of them.
#pragma once

#include <atomic>
#include <cstdint>

#include "mpid/ch3/progress.hpp"

namespace tern::rma {

// The stores of direct operations that may still be in this core's buffer.
//
// A flush fences for a put. An accumulate needs none: it took effect, for every other accumulate,
// when it took the lock. Only a later plain read could overtake its store, so a get pays instead.
enum Unfenced : std::uint8_t { kPutStores = 1, kAccumulateStores = 2 };
inline std::uint8_t unfenced = 0;

// Each pairs with the same fence, or the taking of a lock, in the rank that reads the window next.
inline void fence() noexcept {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  unfenced = 0;
}

inline void complete_direct_operations() noexcept {
  if ((unfenced & kPutStores) != 0) return fence();
  std::atomic_thread_fence(std::memory_order_acq_rel);
}

inline void before_direct_get() noexcept {
  if ((unfenced & kAccumulateStores) != 0) [[unlikely]] {
    fence();
  }
}

// Programs poll a window in a loop of calls that never wait. Such a rank must still serve others,
// and give way to the one that it is waiting for.
inline void count_synchronisation() noexcept {
  constexpr unsigned kCallsBetweenYields = 1024;
  static unsigned calls_left = kCallsBetweenYields;
  if (--calls_left == 0) [[unlikely]] {
    calls_left = kCallsBetweenYields;
    return ch3::found_nothing();
  }
  ch3::count_pass();
}

}  // namespace tern::rma
