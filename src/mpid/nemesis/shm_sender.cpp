#include "mpid/nemesis/shm_sender.hpp"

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

ShmSender::ShmSender(const ChannelMemory& channel, const Doorbell& doorbell, int receiver,
                     ReplySlot& reply_slot) noexcept
    : waker_(channel.segment(), doorbell, receiver),
      distance_(initial_distance()),
      queue_(channel.queue(receiver)),
      channel_(&channel),
      reply_slot_(&reply_slot),
      own_rank_(channel.segment().own_rank()),
      receiver_(receiver) {
  // Where rings are scarce, a pair must show more traffic to earn one.
  const bool scarce =
      static_cast<int>(channel.rings_per_rank()) < channel.segment().rank_count() - 1;
  records_before_ring_ = channel.rings_per_rank() == 0 ? INT64_MAX : scarce ? 64 : 8;
}

bool ShmSender::put_lines_in_ring(const Header& header, const std::byte* payload,
                                  std::size_t length, ReplySlot& reply_slot) noexcept {
  if (length <= RingEnd::kShortPayload) return put_short(header, payload, length, reply_slot);
  return has_ring() && put(header, length, [&](std::byte* to, Stores stores) {
           stores == Stores::streaming ? copy_streaming(to, payload, length)
                                       : copy_bytes(to, payload, length);
         });
}

bool ShmSender::make_copy_buffer() noexcept {
  const std::span<std::byte> room = std::exchange(unused_, {});
  if (!channel_->commit(room.first(kLongestFragment))) return false;
  unused_ = room.subspan(kLongestFragment);
  copy_buffers.add(room.data());
  return true;
}

std::byte* ShmSender::take_copy_buffer() noexcept {
  if (has_ring()) return has_copy_buffer() ? copy_buffers.take() : nullptr;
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
        channel_->ring_table(receiver_).claimed.fetch_add(1, std::memory_order_relaxed);
    if (index >= channel_->rings_per_rank() ||
        !channel_->commit(channel_->ring(receiver_, index))) {
      records_before_ring_ = INT64_MAX;
      return;
    }
    claimed_ring_ = static_cast<int>(index);
  }
  QueueRecord* const record = queue_.reserve(own_rank_, 0);
  if (record == nullptr) return;  // the next record tries again
  // The source is for the pending count, which sees only headers.
  Queue::commit(*record, {kPromotion, static_cast<std::uint32_t>(claimed_ring_), own_rank_, 0});
  const std::span<std::byte> memory = channel_->ring(receiver_, claimed_ring_);
  prefault(memory);
  ring_ = RingWriter(memory.data(), channel_->ring_capacity());
  if (own_rank_ < receiver_) *reply_slot_ = ReplySlot(reply_lines(), true);
  if (!memcheck::running) unused_ = channel_->copy_buffers(receiver_, claimed_ring_);
}

}  // namespace tern::nemesis
