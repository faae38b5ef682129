// The sending end of shared memory towards one process. Towards a rank of the segment it starts
// on that rank's queue; once the pair has shown traffic, a last queue record moves it to a
// fastbox, if the receiver has one left. Towards another job it is a link's fastbox.
#pragma once

#include "mpid/nemesis/channel_memory.hpp"
#include "mpid/nemesis/distance.hpp"
#include "mpid/nemesis/doorbell.hpp"
#include "mpid/nemesis/fastbox.hpp"

namespace tern::nemesis {

// The kind of the queue record that promotes a pair. Its target is the ring's index.
constexpr std::uint32_t kPromotion = kKindLimit;

class ShmSender {
 public:
  // Leads nowhere: it is always full.
  ShmSender() = default;
  ShmSender(const ChannelMemory& channel, const Doorbell& doorbell, int receiver,
            ReplySlot& reply_slot) noexcept;
  ShmSender(const RingWriter& ring, const Waker& waker) noexcept;

  [[nodiscard]] bool open() const noexcept { return ring_.attached() || channel_ != nullptr; }
  [[nodiscard]] bool has_ring() const noexcept { return ring_.attached(); }
  // How much of that length the next record can carry.
  std::size_t room_for(std::size_t length) noexcept {
    if (!has_ring()) return std::min(length, queue_.longest_payload());
    length = std::min(length, kLongestFragment);
    return length <= ring_.longest_payload() || has_copy_buffer() ? length
                                                                  : ring_.longest_payload();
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

  [[nodiscard]] ReplyLines& reply_lines() const noexcept { return ring_.reply_lines(); }

  // For a sender that is likely to put more at once.
  void prefetch(std::size_t length) const noexcept { ring_.prefetch(length); }

  enum class Stores : std::uint8_t { cached, streaming };

  // One record, whose payload fill(to, stores) writes. False if there is no room; the receiver
  // then wakes this process when there is.
  template <class Fill>
  bool put(const Header& header, std::size_t length, Fill fill) noexcept {
    if (!has_ring()) {
      QueueRecord* const record = queue_.reserve(own_rank_, length);
      if (record == nullptr) return false;
      fill(record->payload(), Stores::cached);
      Queue::commit(*record, header);
      count_towards_ring();
    } else if (length >= kShortestInCopyBuffer && has_copy_buffer()) {
      auto* const note = reinterpret_cast<Pointer*>(ring_.reserve(sizeof(Pointer)));
      if (note == nullptr) return false;
      std::byte* const copy_buffer = copy_buffers.take();
      fill(copy_buffer, Stores::cached);
      note->aim_at(copy_buffer);
      ring_.commit_copy_buffer(header, length);
    } else {
      const bool streaming = length >= kShortestStreamed && receiver_is_far(length);
      std::byte* const to = ring_.reserve(length);
      if (to == nullptr) return false;
      fill(to, streaming ? Stores::streaming : Stores::cached);
      if (streaming) finish_streaming();
      ring_.commit(header, length);
    }
    waker_.notify();
    return true;
  }

  // For data that the caller hands over by its own means. Null if none is held.
  std::byte* take_copy_buffer() noexcept;

  void notify() const noexcept { waker_.notify(); }

  CopyBuffers copy_buffers;

 private:
  // Up to here the record's own lines arrive sooner than a note and then a copy buffer's.
  static constexpr std::size_t kShortestInCopyBuffer = RingEnd::kShortPayload + 1;
  static constexpr std::size_t kShortestStreamed = 2048;

  [[gnu::always_inline]] bool put_short(const Header& header, const std::byte* payload,
                                        std::size_t length, ReplySlot& reply_slot) noexcept {
    if (reply_slot.may_send() && has_ring()) {
      reply_slot.send(header, payload, length, ring_.position());
    } else {
      std::byte* const to = ring_.reserve(length);
      if (to == nullptr) return false;
      copy_first_line_last(to, payload, length);
      ring_.commit(header, length);
    }
    waker_.notify();
    return true;
  }
  [[gnu::noinline]] bool put_lines_in_ring(const Header& header, const std::byte* payload,
                                           std::size_t length, ReplySlot& reply_slot) noexcept;
  bool has_copy_buffer() noexcept {
    return copy_buffers.any() || (!unused_.empty() && make_copy_buffer());
  }
  bool make_copy_buffer() noexcept;
  bool receiver_is_far(std::size_t length) noexcept;
  void count_towards_ring() noexcept {
    if (--records_before_ring_ <= 0) promote();
  }
  void promote() noexcept;

  RingWriter ring_;
  Waker waker_;
  Distance distance_;
  std::size_t bytes_since_sample_ = 0;
  // Room for copy buffers, which take memory only once they are needed.
  std::span<std::byte> unused_;
  Queue queue_;
  const ChannelMemory* channel_ = nullptr;
  ReplySlot* reply_slot_ = nullptr;  // for promote() to set
  int own_rank_ = 0;
  int receiver_ = 0;
  int claimed_ring_ = -1;
  std::int64_t records_before_ring_ = 0;
};

}  // namespace tern::nemesis
