// The kind of memory that a member of a segment posts from, for the members that track transfers.
//
// Only changes are written, so the log stays in its readers' caches. Its owner is the one writer.
// Zeros are an empty log, which is what a member that does not track leaves.
#pragma once

#include <atomic>
#include <cstdint>

#include "mpid/ch3/memory.hpp"

namespace tern::coll {

// `kEntries` is more than the calls by which one member can be ahead of another.
template <std::uint64_t kEntries>
class MemoryLog {
 public:
  // Before the owner posts that round.
  void note(std::uint64_t round, ch3::MemoryKind kind) noexcept {
    if (kind_in(round) == kind) return;
    const std::uint64_t count = count_.load(std::memory_order_relaxed);  // its own
    entries_[count % kEntries].store(round << kKindBits | static_cast<std::uint64_t>(kind),
                                     std::memory_order_relaxed);  // published by the next line
    count_.store(count + 1, std::memory_order_release);  // pairs with the acquire in kind_in()
  }

  // After the owner's post of that round has been seen.
  [[nodiscard]] ch3::MemoryKind kind_in(std::uint64_t round) const noexcept {
    // Pairs with the release in note(), which orders the relaxed loads too.
    for (std::uint64_t count = count_.load(std::memory_order_acquire); count != 0; --count) {
      const std::uint64_t entry = entries_[(count - 1) % kEntries].load(std::memory_order_relaxed);
      if (entry >> kKindBits <= round)
        return static_cast<ch3::MemoryKind>(entry % (1 << kKindBits));
    }
    return ch3::MemoryKind::unknown;
  }

 private:
  static constexpr int kKindBits = 8;

  std::atomic<std::uint64_t> count_;
  std::atomic<std::uint64_t> entries_[kEntries];  // a kind, and the first round that had it
};

}  // namespace tern::coll
