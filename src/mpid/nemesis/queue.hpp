// A rank's receive queue: many senders, one receiver, no lock. It serves first contact and the
// senders that got no fastbox.
//
// The memory is the receiver's, so one that stays outside MPI holds up only its own traffic.
// A sender claims space by moving the tail, fills it, and marks it ready. The receiver clears the
// first word of every line it passes, so free space never looks ready.
#pragma once

#include <atomic>
#include <bit>

#include "mpid/nemesis/record.hpp"

namespace tern::nemesis {

struct QueueRecord {
  std::uint32_t ready;  // set by the sender, cleared by the receiver
  std::uint32_t sender;
  std::uint64_t length;
  Header header;

  std::byte* payload() noexcept { return reinterpret_cast<std::byte*>(this + 1); }
  static constexpr std::size_t size_for(std::size_t length) {
    return round_up(sizeof(QueueRecord) + length, kLine);
  }
};
static_assert(sizeof(QueueRecord) == 32);

// A view of a queue; zeroed memory is an empty one. The capacity is a power of two.
class Queue {
 public:
  static constexpr std::size_t footprint(std::size_t capacity, std::size_t senders) {
    return round_up(control_size(senders) + size_with_spill(capacity), kPage);
  }

  Queue() = default;
  Queue(std::byte* memory, std::size_t capacity, std::size_t senders) noexcept
      : control_(reinterpret_cast<Control*>(memory)),
        records_(memory + control_size(senders)),
        capacity_(capacity),
        senders_(senders) {}

  [[nodiscard]] std::size_t longest_payload() const noexcept {
    return capacity_ / kFragmentsPerLap;
  }

  // Claims a record, which must then be committed. If the queue is full, returns null and has the
  // receiver wake this sender when there is room.
  QueueRecord* reserve(std::uint32_t sender, std::size_t length) noexcept {
    QueueRecord* record = claim(length);
    if (record == nullptr) {
      std::atomic<std::uint64_t>& word = starved()[sender / 64];
      const std::uint64_t bit = std::uint64_t{1} << sender % 64;
      if ((word.load() & bit) != 0) return nullptr;
      // Sequentially consistent, with publish_head: it sees this bit, or we see its head.
      word.fetch_or(bit);
      record = claim(length);
      if (record == nullptr) return nullptr;
    }
    record->sender = sender;
    record->length = length;
    return record;
  }

  static void commit(QueueRecord& record, const Header& header) noexcept {
    record.header = header;
    // Pairs with the acquire in peek.
    std::atomic_ref(record.ready).store(1, std::memory_order_release);
  }

  // The rest is for the receiver.
  [[nodiscard]] QueueRecord* peek() const noexcept {
    QueueRecord* const record = at(head_);
    // Pairs with the release in commit.
    return std::atomic_ref(record->ready).load(std::memory_order_acquire) != 0 ? record : nullptr;
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] std::uint64_t position() const noexcept { return head_; }

  // As RingReader::look_ahead.
  template <class Visit>
  [[nodiscard]] std::uint64_t look_ahead(std::uint64_t from, Visit visit) const noexcept {
    Queue ahead = *this;
    for (ahead.head_ = from; ahead.head_ - head_ < capacity_;) {
      QueueRecord* const record = ahead.peek();
      if (record == nullptr) break;
      visit(record->header, Bytes(record->payload(), record->length));
      ahead.head_ += QueueRecord::size_for(record->length);
    }
    return ahead.head_;
  }

  template <class Wake>
  void consume(const QueueRecord& record, Wake wake_sender) noexcept {
    const std::uint64_t end = head_ + QueueRecord::size_for(record.length);
    for (; head_ != end; head_ += kLine) at(head_)->ready = 0;
    if (head_ - published_ >= longest_payload()) publish_head(wake_sender);
  }

 private:
  struct Control {
    alignas(kApart) std::atomic<std::uint64_t> tail;  // by senders
    alignas(kApart) std::atomic<std::uint64_t> head;  // by the receiver
  };
  static_assert(sizeof(Control) == 256);

  static constexpr std::size_t control_size(std::size_t senders) {
    return sizeof(Control) + round_up(senders, 8 * kApart) / 8;
  }
  // A bit for each sender that found the queue full: set by it, cleared by the receiver.
  [[nodiscard]] std::atomic<std::uint64_t>* starved() const noexcept {
    return reinterpret_cast<std::atomic<std::uint64_t>*>(control_ + 1);
  }
  [[nodiscard]] QueueRecord* at(std::uint64_t position) const noexcept {
    return reinterpret_cast<QueueRecord*>(records_ + (position & (capacity_ - 1)));
  }

  QueueRecord* claim(std::size_t length) noexcept {
    const std::size_t size = QueueRecord::size_for(length);
    // Relaxed: the tail only shares out space; `ready` and the head order the data.
    std::uint64_t tail = control_->tail.load(std::memory_order_relaxed);
    do {
      // Pairs with the store in publish_head: the receiver has finished with the space.
      if (tail + size > control_->head.load() + capacity_) return nullptr;
    } while (!control_->tail.compare_exchange_weak(tail, tail + size, std::memory_order_relaxed));
    return at(tail);
  }

  template <class Wake>
  void publish_head(Wake wake_sender) noexcept {
    published_ = head_;
    control_->head.store(head_);
    for (std::size_t word = 0; word * 64 < senders_; ++word) {
      if (starved()[word].load() == 0) continue;
      for (std::uint64_t bits = starved()[word].exchange(0); bits != 0; bits &= bits - 1) {
        wake_sender(static_cast<int>(word * 64 + std::countr_zero(bits)));
      }
    }
  }

  Control* control_ = nullptr;
  std::byte* records_ = nullptr;
  std::uint64_t capacity_ = 0;
  std::size_t senders_ = 0;
  std::uint64_t head_ = 0;
  std::uint64_t published_ = 0;
};

}  // namespace tern::nemesis
