// What keeps the helper thread and the program's calls apart while locks are not in use. A call
// pays two plain stores. The helper bars the gate, pays for the barrier with membarrier(2), and
// then has the library if no call is inside.
#pragma once

#include <atomic>
#include <cstdint>

namespace tern::ch3 {

class Gate {
 public:
  // How a call came in. 1 is left out, so that one comparison covers the news too.
  enum class Entry : std::uint8_t { plain = 0, nested = 2, locked = 3 };
  enum Bar : std::uint8_t { kForLocks = 1, kByHelper = 2 };

  // False if a call is inside, or locks have been in use since the last plain one.
  [[gnu::always_inline]] bool try_enter() noexcept {
    // Relaxed: the program orders its own calls.
    if (inside_.load(std::memory_order_relaxed) != Inside::nobody) [[unlikely]] {
      return false;
    }
    inside_.store(Inside::plain_call, std::memory_order_relaxed);
    // Pairs with the membarrier in Helper::take_library, which makes it a full fence.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return true;
  }
  // After that. The acquire pairs with lift().
  [[nodiscard]] bool barred() const noexcept { return bars_.load(std::memory_order_acquire) != 0; }
  // For a call that has found locks in use. Later ones then write nothing here.
  void leave_to_locks() noexcept { inside_ = Inside::locked_calls; }

  [[nodiscard]] bool may_just_leave(Entry entry) const noexcept {
    return static_cast<std::uint8_t>(entry) == has_news;
  }
  // Pairs with the loads below.
  void leave() noexcept { inside_.store(Inside::nobody, std::memory_order_release); }

  void bar(Bar reason) noexcept { bars_ |= reason; }
  void lift(Bar reason) noexcept { bars_ &= ~reason; }
  [[nodiscard]] bool barred(Bar reason) const noexcept { return (bars_ & reason) != 0; }
  [[nodiscard]] bool empty() const noexcept { return inside_ == Inside::nobody; }
  [[nodiscard]] bool has_plain_call() const noexcept { return inside_ == Inside::plain_call; }

  std::uint8_t has_news = 0;  // 1 if the plain call has something for the helper as it ends

 private:
  enum class Inside : std::uint8_t { nobody, plain_call, locked_calls };

  std::atomic<Inside> inside_ = Inside::locked_calls;
  std::atomic<std::uint8_t> bars_ = kForLocks;
};

}  // namespace tern::ch3
