// The sending end of shared memory towards one process. Towards a rank of the segment it starts
// on that rank's queue; once the pair has shown traffic, a last queue record moves it to a
// fastbox, if the receiver has one left. Towards another job it is a link's fastbox.
#pragma once

#include "mpid/nemesis/doorbell.hpp"
#include "mpid/nemesis/fastbox.hpp"

namespace tern::nemesis {

// The kind of the queue record that promotes a pair. Its target is the ring's index.
constexpr std::uint32_t kPromotion = kKindLimit;

class Outlet {
 public:
  // Leads nowhere: it is always full.
  Outlet() = default;
  Outlet(const Segment& segment, const Doorbell& doorbell, int receiver) noexcept;
  Outlet(const RingWriter& ring, const Waker& waker) noexcept : ring_(ring), waker_(waker) {}

  [[nodiscard]] bool open() const noexcept { return ring_.attached() || segment_ != nullptr; }
  [[nodiscard]] bool has_ring() const noexcept { return ring_.attached(); }
  [[nodiscard]] std::size_t longest_payload() const noexcept {
    return has_ring() ? ring_.longest_payload() : queue_.longest_payload();
  }

  // The latency path: one record of up to longest_payload() into the fastbox, if there is room.
  bool put_in_ring(const Header& header, const std::byte* payload, std::size_t length) noexcept {
    std::byte* const to = ring_.reserve(length);
    if (to == nullptr) return false;
    copy_bytes(to, payload, length);
    ring_.commit(header, length);
    waker_.notify();
    return true;
  }

  // One record, whose payload `fill` writes. False if there is no room; the receiver then wakes
  // this process when there is.
  template <class Fill>
  bool put(const Header& header, std::size_t length, Fill fill) noexcept {
    if (has_ring()) {
      std::byte* const to = ring_.reserve(length);
      if (to == nullptr) return false;
      fill(to);
      ring_.commit(header, length);
    } else {
      QueueRecord* const record = queue_.reserve(segment_->own_rank(), length);
      if (record == nullptr) return false;
      fill(record->payload());
      Queue::commit(*record, header);
      if (--records_before_ring_ <= 0) promote();
    }
    waker_.notify();
    return true;
  }

  void notify() const noexcept { waker_.notify(); }

 private:
  void promote() noexcept;

  RingWriter ring_;
  Waker waker_;
  Queue queue_;
  const Segment* segment_ = nullptr;
  int receiver_ = 0;
  int claimed_ring_ = -1;
  std::int64_t records_before_ring_ = 0;
};

}  // namespace tern::nemesis
