#include "mpid/nemesis/outlet.hpp"

#include "util/memcheck.hpp"
#include "util/settings.hpp"

namespace tern::nemesis {
namespace {

Distance initial_distance() {
  const std::string& choice = settings().streaming_stores;
  // AMD's sockets have several last-level caches, with slow transfers between them.
  if (choice == "auto" && is_amd()) return Distance(Distance::Policy::measure);
  return Distance(choice == "on" ? Distance::Policy::far : Distance::Policy::near);
}

}  // namespace

ShmSender::ShmSender(const RingWriter& ring, const Waker& waker) noexcept
    : ring_(ring), waker_(waker), distance_(initial_distance()) {}

ShmSender::ShmSender(const Segment& segment, const Doorbell& doorbell, int receiver,
                     ReplySlot& baton) noexcept
    : waker_(segment, doorbell, receiver),
      distance_(initial_distance()),
      queue_(segment.queue(receiver)),
      segment_(&segment),
      baton_(&baton),
      receiver_(receiver) {
  // Where rings are scarce, a pair must show more traffic to earn one.
  const bool scarce = static_cast<int>(segment.rings_per_rank()) < segment.rank_count() - 1;
  records_before_ring_ = scarce ? 64 : 8;
}

bool ShmSender::put_lines_in_ring(const Header& header, const std::byte* payload,
                                  std::size_t length, ReplySlot& baton) noexcept {
  if (length <= RingEnd::kShortPayload) return put_short(header, payload, length, baton);
  return has_ring() && put(header, length, [&](std::byte* to, Stores stores) {
           stores == Stores::streaming ? copy_streaming(to, payload, length)
                                       : copy_bytes(to, payload, length);
         });
}

bool ShmSender::make_shuttle() noexcept {
  const std::span<std::byte> room = std::exchange(unused_, {});
  if (!segment_->memory().commit(room.first(kLongestFragment))) return false;
  unused_ = room.subspan(kLongestFragment);
  shuttles.add(room.data());
  return true;
}

std::byte* ShmSender::take_copy_buffer() noexcept {
  if (has_ring()) return has_shuttle() ? shuttles.take() : nullptr;
  if (open()) count_towards_ring();
  return nullptr;
}

bool ShmSender::receiver_is_far(std::size_t length) noexcept {
  bytes_since_sample_ += length;
  if (distance_.measuring() && bytes_since_sample_ >= ring_.capacity() / 2) {
    bytes_since_sample_ = 0;
    distance_.sample([&] { return ring_.refresh(); });
  }
  return distance_.far();
}

void ShmSender::promote() noexcept {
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
  // The source is for the census, which sees only headers.
  Queue::commit(*record,
                {kPromotion, static_cast<std::uint32_t>(claimed_ring_), segment_->own_rank(), 0});
  const std::span<std::byte> memory = segment_->ring(receiver_, claimed_ring_);
  prefault(memory);
  ring_ = RingWriter(memory.data(), segment_->ring_capacity());
  if (segment_->own_rank() < receiver_) *baton_ = ReplySlot(baton_line(), true);
  if (!memcheck::running) unused_ = segment_->shuttles(receiver_, claimed_ring_);
}

}  // namespace tern::nemesis
