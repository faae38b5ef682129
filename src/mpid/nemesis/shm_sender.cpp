#include "mpid/nemesis/shm_sender.hpp"

namespace tern::nemesis {

ShmSender::ShmSender(const RingWriter& ring, const Waker& waker) noexcept
    : ring_(ring), waker_(waker), distance_(initial_distance()) {
  loan_->accept(/*fenced=*/false);  // for good: nobody else can reach it
}

ShmSender::ShmSender(CopyBufferPool& pool, int receiver, ReplySlot& reply_slot) noexcept
    : waker_(pool.channel().segment(), pool.doorbell(), receiver),
      distance_(initial_distance()),
      queue_(pool.channel().queue(receiver)),
      pool_(&pool),
      own_rank_(pool.channel().segment().own_rank()),
      receiver_(receiver),
      records_before_ring_(records_to_earn_ring()) {
  if (pool.channel().rings_per_rank() == 0) return;
  copy_buffers = CopyBuffers(pool, receiver);
  reply_slot = ReplySlot(pool.channel().reply_lines(receiver), own_rank_ < receiver);
}

void ShmSender::close() noexcept {
  CopyBuffers kept = std::move(copy_buffers);
  *this = {};
  copy_buffers = std::move(kept);
}

bool ShmSender::put_lines_in_ring(const Header& header, const std::byte* payload,
                                  std::size_t length, ReplySlot& reply_slot) noexcept {
  if (length <= RingEnd::kShortPayload) return put_short(header, payload, length, reply_slot);
  return has_ring() && put(header, length, [&](std::byte* to, Stores stores) {
           stores == Stores::streaming ? copy_streaming(to, payload, length)
                                       : copy_bytes(to, payload, length);
         });
}

std::byte* ShmSender::take_one_way() noexcept {
  std::byte* const buffer = copy_buffers.take_one_way();
  // room_for() may have counted on a copy buffer that has been taken back.
  if (buffer == nullptr && !copy_buffers.awaits_one_way()) retry_at_once();
  return buffer;
}

bool ShmSender::receiver_is_far(std::size_t length) noexcept {
  bytes_since_sample_ += length;
  const std::size_t lap = length > ring_.longest_payload() ? kLongPipeline : ring_.capacity();
  if (distance_.measuring() && bytes_since_sample_ >= lap / 2) {
    bytes_since_sample_ = 0;
    distance_.sample([&] { return ring_.refresh(); });
  }
  return distance_.far();
}

std::int64_t ShmSender::records_to_earn_ring() const noexcept {
  const ChannelMemory& channel = pool_->channel();
  if (channel.rings_per_rank() == 0) return INT64_MAX;
  // Where rings are scarce, a pair must show more traffic to earn one.
  return channel.rings_per_rank() < channel.segment().rank_count() - 1 ? 64 : 8;
}

// If the queue is full, the next record tries again.
bool ShmSender::send_notice(std::uint32_t ring) noexcept {
  QueueRecord* const record = queue_.reserve(own_rank_, 0);
  if (record == nullptr) return false;
  Queue::commit(*record, {kRingNotice, ring, own_rank_, 0});
  records_before_ring_ = records_to_earn_ring();
  return true;
}

void ShmSender::seek_ring() noexcept {
  const ChannelMemory& channel = pool_->channel();
  RingTable& table = channel.ring_table(receiver_);
  const std::optional<std::uint32_t> index = table.claim(channel.rings_per_rank());
  if (!index) {
    send_notice(kNoRingFree);
    return;
  }
  const std::span<std::byte> memory = channel.ring(receiver_, *index);
  if (!channel.commit(memory) || !channel.commit_pair(receiver_)) {
    records_before_ring_ = INT64_MAX;
    return table.release(*index);
  }
  // Before the notice, or the receiver would find a ring that is not on loan. It means nothing
  // while loan_ is another.
  Loan& loan = channel.own_end(receiver_).ring;
  loan.accept(!pool_->doorbell().hears_membarriers());
  if (!send_notice(*index)) return table.release(*index);
  prefault(memory);
  ring_ = RingWriter(memory.data(), channel.ring_capacity());
  loan_ = LoanHandle(loan);
}

bool ShmSender::return_to_queue() noexcept {
  ring_ = {};
  loan_ = {};
  retry_at_once();
  return false;
}

// The caller's record was sized for a way that has closed. The receiver has no cause to wake it.
void ShmSender::retry_at_once() const noexcept {
  Waker(pool_->channel().segment(), pool_->doorbell(), own_rank_).notify();
}

}  // namespace tern::nemesis
