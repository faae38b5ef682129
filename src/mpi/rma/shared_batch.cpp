#include "mpi/rma/shared_batch.hpp"

#include "mpi/rma/batch_reader.hpp"
#include "util/memcheck.hpp"

namespace tern::rma {

bool SharedBatch::perform_posted(const Memory& memory, int most, Count most_bytes) noexcept {
  // The claim orders `done`. The acquire pairs with the release in ShmOrigin::post.
  const Position before = done.load(std::memory_order_relaxed);
  const Position end = posted.load(std::memory_order_acquire);
  const Position first = before / kSize == end / kSize ? before % kSize : 0;
  const std::span<const std::byte> all(commands + first, end % kSize - first);
  memcheck::mark_defined(all.data(), all.size());
  BatchReader reader(all);
  Position reached = before;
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
  // Each pairs with the acquire in ShmOrigin::settle, and with the load in pending().
  done.store(reached, std::memory_order_release);
  return allowed;
}

}  // namespace tern::rma
