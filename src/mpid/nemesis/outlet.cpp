#include "mpid/nemesis/outlet.hpp"

namespace tern::nemesis {

Outlet::Outlet(const Segment& segment, const Doorbell& doorbell, int receiver) noexcept
    : waker_(segment, doorbell, receiver),
      queue_(segment.queue(receiver)),
      segment_(&segment),
      receiver_(receiver) {
  // Where rings are scarce, a pair must show more traffic to earn one.
  const bool scarce = static_cast<int>(segment.rings_per_rank()) < segment.rank_count() - 1;
  records_before_ring_ = scarce ? 64 : 8;
}

void Outlet::promote() noexcept {
  if (claimed_ring_ < 0) {
    // Relaxed: the counter only shares out rings, which start as zeros.
    const std::uint32_t index =
        segment_->state(receiver_).rings_claimed.fetch_add(1, std::memory_order_relaxed);
    if (index >= segment_->rings_per_rank() ||
        !segment_->memory().commit(segment_->ring(receiver_, index))) {
      records_before_ring_ = INT64_MAX;
      return;
    }
    claimed_ring_ = static_cast<int>(index);
  }
  QueueRecord* const record = queue_.reserve(segment_->own_rank(), 0);
  if (record == nullptr) return;  // the next record tries again
  Queue::commit(*record, {kPromotion, static_cast<std::uint32_t>(claimed_ring_), 0, 0});
  const std::span<std::byte> memory = segment_->ring(receiver_, claimed_ring_);
  prefault(memory);
  ring_ = RingWriter(memory.data(), segment_->ring_capacity());
}

}  // namespace tern::nemesis
