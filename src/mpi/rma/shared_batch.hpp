// A batch in shared memory: how one origin reaches the private memory of one target on its node.
//
// The origin appends commands (wire.hpp), each followed by room for its output, and posts how far
// it has come. Whoever holds the claim performs them, in order: the target as it polls, or the
// origin by cross-memory attach if the target is slow to. The origin has checked them, so none
// fails. Once all are done the origin starts a new lap at the beginning, so a short command and
// its output share a cache line with the two positions.
//
// The target polls only batches that have been busy lately. The origin tells it of any other by a
// notice, a message with the batch's offset in the heap.
#pragma once

#include <atomic>
#include <optional>

#include "mpi/rma/action.hpp"

namespace tern::rma {

struct SharedBatch {
  static constexpr std::size_t kSize = 128 << 10;
  // A position is kSize times the lap, plus an offset among the commands. It wraps.
  using Position = std::uint32_t;

  // For one that holds the claim. Performs the posted commands, or stops after `most` if that is
  // sooner, or after the one that makes `most_bytes`. False if cross-memory attach is refused.
  bool perform_posted(const Memory& memory, int most, Count most_bytes) noexcept;
  // Likewise for the short puts that come first, all in one system call. Nothing unless there are
  // several.
  std::optional<bool> perform_short_puts(const Memory& memory) noexcept;

  // Sequentially consistent, which pairs with the origin's fence as it posts.
  [[nodiscard]] bool pending() const noexcept { return posted != done; }

  // In a line of its own, which stays with a target that polls.
  alignas(128) SpinLock claim;
  std::atomic<std::uint32_t> servings;  // by the target: the origin times a fetch of this line

  alignas(128) std::atomic<Position> posted;  // by the origin
  std::atomic<Position> done;                 // under the claim
  // The target polls it, or a notice is on its way. The target clears it under the claim and then
  // looks at `posted`; the origin posts and then looks here. If both set it, the first counts.
  std::atomic<bool> watched;
  std::atomic<bool> closing;  // by the origin: the target should stop watching
  // A hint. The origin sets it as it takes over, and the target clears it as it polls.
  std::atomic<bool> absent;
  alignas(8) std::byte commands[kSize - 128 - 16];
};
static_assert(sizeof(SharedBatch) == SharedBatch::kSize);

}  // namespace tern::rma
