#include "mpi/rma/shared_batch.hpp"

#include <array>

#include "mpi/rma/batch_reader.hpp"
#include "util/memcheck.hpp"

namespace tern::rma {
namespace {

// The commands that are not done, up to that position. The claim orders `done`.
std::span<const std::byte> commands_before(const SharedBatch& batch,
                                           SharedBatch::Position end) noexcept {
  constexpr std::size_t kLap = SharedBatch::kSize;
  const SharedBatch::Position done = batch.done.load(std::memory_order_relaxed);
  const std::size_t first = done / kLap == end / kLap ? done % kLap : 0;
  const std::span<const std::byte> all(batch.commands + first, end % kLap - first);
  memcheck::mark_defined(all.data(), all.size());
  return all;
}

}  // namespace

// Here and below, the load of `posted` pairs with the release in ShmOrigin::post, and each store of
// `done` with the acquire in ShmOrigin::settle and the load in pending().
std::optional<bool> SharedBatch::perform_short_puts(const Memory& memory) noexcept {
  const Position end = posted.load(std::memory_order_acquire);
  BatchReader reader(commands_before(*this, end));
  std::array<Stripe, 48> runs;
  std::array<std::byte, 2048> input;
  std::size_t count = 0;
  Count bytes = 0;
  Position reached = 0;
  for (; count < runs.size(); ++count) {
    const Order* const order = reader.next();
    if (order == nullptr || order->action.verb != Verb::put || order->stripes.size() != 1 ||
        order->stripes[0].count != 1 || bytes + order->bytes > std::ssize(input)) {
      break;
    }
    runs[count] = order->stripes[0];
    std::memcpy(&input[bytes], order->input, order->bytes);
    bytes += order->bytes;
    reached = end - reader.remaining();
  }
  if (count < 2) return std::nullopt;
  if (!perform({Verb::put}, memory, {runs.data(), count}, bytes, input.data(), nullptr))
    return false;
  done.store(reached, std::memory_order_release);
  return true;
}

bool SharedBatch::perform_posted(const Memory& memory, int most, Count most_bytes) noexcept {
  const Position end = posted.load(std::memory_order_acquire);
  BatchReader reader(commands_before(*this, end));
  Position reached = done.load(std::memory_order_relaxed);
  bool allowed = true;
  for (; reached != end && most > 0 && most_bytes > 0; --most) {
    const Order* const order = reader.next();
    const bool fetches = order != nullptr && order->action.fetches();
    auto* const output = const_cast<std::byte*>(fetches ? reader.take(order->bytes) : commands);
    if (order == nullptr || output == nullptr) {
      warn("a stray store has damaged the one-sided operations in shared memory");
      std::abort();
    }
    allowed = perform(order->action, memory, order->stripes, order->bytes, order->input, output);
    if (!allowed) break;
    reached = end - reader.remaining();
    most_bytes -= order->bytes;
    // So that the origin unpacks one long output while the next is packed.
    constexpr Count kLongOutput = 1024;
    if (fetches && order->bytes >= kLongOutput && reached != end) {
      done.store(reached, std::memory_order_release);
    }
  }
  done.store(reached, std::memory_order_release);
  return allowed;
}

}  // namespace tern::rma
