// The sending end of shared memory towards one process. Towards a rank of the segment it starts
// on that rank's queue. Once the pair has shown traffic, a last queue record moves it to a fastbox,
// which it has on loan: if the receiver takes that back, it starts on the queue again. Towards
// another job it is a link's fastbox.
#pragma once

#include "mpid/nemesis/copy_buffers.hpp"
#include "mpid/nemesis/distance.hpp"
#include "mpid/nemesis/doorbell.hpp"
#include "mpid/nemesis/fastbox.hpp"

namespace tern::nemesis {

// The kind of a queue record for the receiver's RingLender. Its source is the sender's rank in the
// segment. Its target is the index of the ring that the sender has claimed, or kNoRingFree.
constexpr std::uint32_t kRingNotice = kKindLimit;
constexpr std::uint32_t kNoRingFree = UINT32_MAX;

class ShmSender {
 public:
  // Leads nowhere: it is always full.
  ShmSender() = default;
  // Also sets up the pair's reply slot.
  ShmSender(CopyBufferPool& pool, int receiver, ReplySlot& reply_slot) noexcept;
  ShmSender(const RingWriter& ring, const Waker& waker) noexcept;

  [[nodiscard]] bool open() const noexcept { return ring_.attached() || pool_ != nullptr; }
  // It will lead nowhere, but copy buffers that the other process sends can still be read.
  void close() noexcept;
  [[nodiscard]] bool has_ring() const noexcept { return ring_.attached(); }
  // How much of that length the next record can carry.
  std::size_t room_for(std::size_t length) noexcept {
    if (!has_ring()) return std::min(length, queue_.longest_payload());
    length = std::min(length, kLongestFragment);
    const bool fits =
        length <= ring_.longest_payload() || copy_buffers.any() || copy_buffers.expects_one_way();
    return fits ? length : ring_.longest_payload();
  }

  // The latency path: a whole message that the ring can hold as one record, if there is room.
  [[gnu::always_inline]] bool put_in_ring(const Header& header, const std::byte* payload,
                                          std::size_t length, ReplySlot& reply_slot) noexcept {
    if (length > kOneLinePayload) [[unlikely]] {
      // A copy, so that the short path neither stores the header nor packs it into registers.
      return put_lines_in_ring(Header(header), payload, length, reply_slot);
    }
    return put_short(header, payload, length, reply_slot);
  }

  // Of a link.
  [[nodiscard]] ReplyLines& reply_lines() const noexcept { return ring_.reply_lines(); }

  // For a sender that is likely to put more at once.
  void prefetch(std::size_t length) const noexcept { ring_.prefetch(length); }

  enum class Stores : std::uint8_t { cached, streaming };

  // One record, whose payload fill(to, stores) writes. False if there is no room; this process is
  // then woken when there is, and should ask room_for() again.
  template <class Fill>
  bool put(const Header& header, std::size_t length, Fill fill) noexcept {
    if (has_ring()) {
      Loan& loan = *loan_;
      if (!loan.enter()) return return_to_queue();
      const bool sent = put_by_ring(header, length, fill);
      loan.leave();
      if (!sent) return false;
    } else {
      QueueRecord* const record = queue_.reserve(own_rank_, length);
      if (record == nullptr) return false;
      fill(record->payload(), Stores::cached);
      Queue::commit(*record, header);
      if (--records_before_ring_ <= 0) seek_ring();
    }
    waker_.notify();
    return true;
  }

  // For data that the caller hands over by its own means. Null if none is held.
  [[gnu::always_inline]] std::byte* take_copy_buffer() noexcept {
    return copy_buffers.any() ? copy_buffers.take() : nullptr;
  }

  void notify() const noexcept { waker_.notify(); }

  CopyBuffers copy_buffers;

 private:
  // Up to here the record's own lines arrive sooner than a note and then a copy buffer's.
  static constexpr std::size_t kShortestInCopyBuffer = RingEnd::kShortPayload + 1;
  static constexpr std::size_t kShortestStreamed = 2048;

  [[gnu::always_inline]] bool put_short(const Header& header, const std::byte* payload,
                                        std::size_t length, ReplySlot& reply_slot) noexcept {
    Loan& loan = *loan_;
    const bool replies = reply_slot.may_send();
    std::byte* const known = replies ? nullptr : ring_.known_room(length);
    if (!loan.try_enter()) return false;
    if (replies) {
      reply_slot.send(header, payload, length, ring_.position());
    } else if (std::byte* const to = known != nullptr ? known : ring_.reserve(length)) {
      copy_first_line_last(to, payload, length);
      ring_.commit(to, header, length);
    } else {
      loan.leave();
      return false;
    }
    loan.leave();
    waker_.notify();
    return true;
  }
  [[gnu::noinline, gnu::flatten]] bool put_lines_in_ring(const Header& header,
                                                         const std::byte* payload,
                                                         std::size_t length,
                                                         ReplySlot& reply_slot) noexcept;

  template <class Fill>
  bool put_by_ring(const Header& header, std::size_t length, Fill fill) noexcept {
    const bool oversized = length > ring_.longest_payload();
    BufferNote* note = nullptr;
    std::byte* to = nullptr;
    if (length >= kShortestInCopyBuffer && (copy_buffers.any() || oversized)) {
      note = reinterpret_cast<BufferNote*>(ring_.reserve(sizeof(BufferNote)));
      if (note == nullptr) return false;
      to = copy_buffers.take();
    }
    const bool passes = to != nullptr;
    const bool streaming = !passes && length >= kShortestStreamed && receiver_is_far(length);
    if (!passes) to = oversized ? take_one_way() : ring_.reserve(length);
    if (to == nullptr) return false;
    fill(to, streaming ? Stores::streaming : Stores::cached);
    if (streaming) finish_streaming();
    if (passes || oversized) {
      note->buffer.aim_at(to);
      note->one_way = !passes;
      ring_.commit(*note, header, length);
    } else {
      ring_.commit(to, header, length);
    }
    return true;
  }

  [[gnu::noinline]] std::byte* take_one_way() noexcept;
  [[gnu::noinline]] bool receiver_is_far(std::size_t length) noexcept;
  [[nodiscard]] std::int64_t records_to_earn_ring() const noexcept;
  [[gnu::noinline]] void seek_ring() noexcept;
  bool send_notice(std::uint32_t ring) noexcept;
  [[gnu::noinline]] bool return_to_queue() noexcept;
  void retry_at_once() const noexcept;

  RingWriter ring_;
  LoanHandle loan_;  // of that ring
  Waker waker_;
  Distance distance_;
  std::size_t bytes_since_sample_ = 0;
  Queue queue_;
  const CopyBufferPool* pool_ = nullptr;
  int own_rank_ = 0;
  int receiver_ = 0;
  std::int64_t records_before_ring_ = 0;
};

}  // namespace tern::nemesis
