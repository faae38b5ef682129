// A fastbox: a ring of records from one sender to one receiver, in whole cache lines.
//
// A record's first word holds its kind, its length and a stamp that alternates with each lap.
// The sender writes that word last, and the receiver never writes to the ring, so a message of up
// to 48 bytes is one line and no locked instruction. The line after the newest record never shows
// the awaited stamp: it holds the previous lap's first word, or the sender has cleared it.
#pragma once

#include <atomic>
#include <utility>

#include "mpid/nemesis/pointer.hpp"
#include "mpid/nemesis/record.hpp"
#include "mpid/nemesis/reply_slot.hpp"
#include "util/cpu.hpp"

namespace tern::nemesis {

struct alignas(kApart) RingControl {
  std::atomic<std::uint64_t> consumed;  // by the receiver
  ReplyLines reply_slot;                // a link's; a pair of the segment has its own
};
static_assert(sizeof(RingControl) == 384);

// The payload of a record whose data lies in a copy buffer.
struct BufferNote {
  Pointer buffer;
  bool one_way;  // it goes back to the sender
};
static_assert(sizeof(BufferNote) == 16);

// Zeroed memory of this size is an empty ring. The capacity is a power of two.
constexpr std::size_t ring_footprint(std::size_t capacity) {
  return round_up(size_with_spill(capacity) + kLine + sizeof(RingControl), kPage);
}

// What both ends know. Positions count bytes from the first record and never wrap.
class RingEnd {
 public:
  // A longer payload starts on a line of its own, which the receiver's polling does not disturb.
  static constexpr std::size_t kShortPayload = ReplySlot::kLongestPayload;

  RingEnd() = default;
  RingEnd(std::byte* memory, std::size_t capacity) noexcept
      : memory_(memory), capacity_(capacity) {}

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }
  [[nodiscard]] ReplyLines& reply_lines() const noexcept { return control().reply_slot; }
  [[nodiscard]] bool attached() const noexcept { return memory_ != nullptr; }
  [[nodiscard]] std::size_t longest_payload() const noexcept {
    return capacity_ / kFragmentsPerLap;
  }

 protected:
  // Records that each end prefetches ahead. They differ, or the two would fight over one line.
  static constexpr std::size_t kWriterLead = 8;
  static constexpr std::size_t kReaderLead = 4;
  static constexpr int kKindShift = 24;
  static constexpr std::uint32_t kInCopyBuffer = 1U << 23;
  static constexpr std::uint32_t kLengthMask = kInCopyBuffer - 1;
  static constexpr std::uint32_t kEvenLap = 1U << 30;
  static constexpr std::uint32_t kOddLap = 1U << 31;

  static constexpr std::size_t payload_offset(std::size_t length) {
    return length <= kShortPayload ? sizeof(Header) : kLine;
  }
  static constexpr std::size_t record_size(std::size_t length) {
    return round_up(payload_offset(length) + length, kLine);
  }

  [[nodiscard]] std::byte* at(std::uint64_t position) const noexcept {
    return memory_ + (position & (capacity_ - 1));
  }
  [[nodiscard]] std::atomic_ref<std::uint32_t> first_word(std::uint64_t position) const noexcept {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(at(position)));
  }
  template <class Touch>
  void for_lines_ahead(std::size_t records, std::size_t length, Touch touch) const noexcept {
    if (length <= kOneLinePayload) return touch(at(position_ + records * kLine));
    if (length > kShortPayload) return;
    const std::size_t size = record_size(length);
    for (std::size_t line = 0; line < size; line += kLine) {
      touch(at(position_ + records * size + line));
    }
  }
  [[nodiscard]] std::uint32_t stamp() const noexcept {
    return (position_ & capacity_) != 0 ? kOddLap : kEvenLap;
  }
  [[nodiscard]] RingControl& control() const noexcept {
    return reinterpret_cast<RingControl*>(memory_ + ring_footprint(capacity_))[-1];
  }

  std::byte* memory_ = nullptr;
  std::uint64_t capacity_ = 0;
  std::uint64_t position_ = 0;
};

class RingWriter : public RingEnd {
 public:
  using RingEnd::RingEnd;

  // Where to write a payload of up to longest_payload(). Null if the ring is full or absent.
  std::byte* reserve(std::size_t length) noexcept {
    const std::uint64_t end = position_ + record_size(length);
    if (end >= next_stop_) [[unlikely]] {
      if (!attached()) return nullptr;
      if (end >= limit_) refresh();
      if (end >= limit_) return nullptr;
      stamp_ = stamp();
      next_stop_ = std::min(limit_, (position_ | (capacity_ - 1)) + 1);
    }
    return at(position_) + payload_offset(length);
  }

  // The same, but null unless it can tell with no look at the ring's memory.
  [[nodiscard]] std::byte* known_room(std::size_t length) const noexcept {
    const bool known = position_ + record_size(length) < next_stop_;
    return known ? at(position_) + payload_offset(length) : nullptr;
  }

  // Reads the receiver's position, and says whether it had moved.
  bool refresh() noexcept {
    // Pairs with the release in RingReader::consume: its reads end before we overwrite.
    const std::uint64_t limit = control().consumed.load(std::memory_order_acquire) + capacity_;
    return std::exchange(limit_, limit) != limit;
  }

  // In a burst of short records with payloads of that length, takes the lines of a later one from
  // the receiver before they are needed.
  void prefetch(std::size_t length) const noexcept {
    for_lines_ahead(kWriterLead, length, prefetch_for_write);
  }

  // `payload` is what reserve() gave.
  void commit(std::byte* payload, const Header& header, std::size_t length) noexcept {
    publish(payload, header, length, length);
  }
  void commit(BufferNote& note, const Header& header, std::size_t length) noexcept {
    publish(reinterpret_cast<std::byte*>(&note), header, sizeof note, kInCopyBuffer | length);
  }

 private:
  void publish(std::byte* payload, const Header& header, std::size_t length,
               std::uint32_t stated) noexcept {
    const std::uint64_t end = position_ + record_size(length);
    auto* const fields = reinterpret_cast<Header*>(payload - payload_offset(length));
    const std::uint32_t stamped = stamp_ | header.kind << kKindShift | stated;
    position_ = end;
    // Relaxed: the release below publishes it. A needless store would take the line from the
    // reader.
    if (end < payload_until_ && (first_word(end).load(std::memory_order_relaxed) & stamp()) != 0) {
      first_word(end).store(0, std::memory_order_relaxed);
    }
    if (length > kOneLinePayload) payload_until_ = end + capacity_;
    fields->target = header.target;
    fields->source = header.source;
    fields->tag = header.tag;
    // Pairs with the acquire in RingReader::peek.
    std::atomic_ref(fields->kind).store(stamped, std::memory_order_release);
  }

  std::uint64_t next_stop_ = 0;  // the limit, or the end of the lap that stamp_ is for
  std::uint32_t stamp_ = 0;
  std::uint64_t limit_ = 0;          // a record must end before this, leaving a line to clear
  std::uint64_t payload_until_ = 0;  // lines before this may hold the last lap's payload
};

class RingReader : public RingEnd {
 public:
  struct Record {
    Header header;
    Bytes payload;
    std::byte* copy_buffer;  // null if the payload is in the ring

    [[nodiscard]] std::size_t length_in_ring() const noexcept {
      return copy_buffer != nullptr ? sizeof(BufferNote) : payload.size();
    }
  };

  RingReader() = default;
  RingReader(std::byte* memory, std::size_t capacity) noexcept
      : RingEnd(memory, capacity), publish_at_(longest_payload()) {}

  // The next record's first word, or zero if none has come.
  [[nodiscard]] std::uint32_t peek() const noexcept {
    // Pairs with the release in RingWriter::publish.
    const std::uint32_t word = first_word(position_).load(std::memory_order_acquire);
    return (word & stamp()) != 0 ? word : 0;
  }

  // A quicker way than open() to a record of up to kShortPayload. The length is larger for any
  // other, and the header's kind is the record's first word.
  static std::size_t short_length(std::uint32_t word) noexcept {
    return word & (kInCopyBuffer | kLengthMask);
  }
  static std::uint32_t kind_in(std::uint32_t word) noexcept {
    return word >> kKindShift & kKindLimit;
  }
  [[nodiscard]] const Header* short_header() const noexcept {
    return reinterpret_cast<const Header*>(at(position_));
  }

  // Of a record that has a copy buffer.
  [[nodiscard]] const BufferNote& note() const noexcept {
    return *reinterpret_cast<const BufferNote*>(short_header() + 1);
  }

  [[nodiscard]] bool fits(const Record& record) const noexcept {
    return record.payload.size() <=
           (record.copy_buffer != nullptr ? kLongestFragment : longest_payload());
  }

  // The caller checks that it fits.
  [[nodiscard]] Record open(std::uint32_t word) const noexcept {
    const std::byte* const record = at(position_);
    const auto* const fields = reinterpret_cast<const Header*>(record);
    const std::size_t length = word & kLengthMask;
    const Header header{kind_in(word), fields->target, fields->source, fields->tag};
    if ((word & kInCopyBuffer) == 0)
      return {header, {record + payload_offset(length), length}, nullptr};
    std::byte* const copy_buffer = note().buffer.target();
    return {header, {copy_buffer, length}, copy_buffer};
  }

  // Calls visit(header, payload) for each record from that position on, and returns the position
  // after the last. Nothing is consumed.
  template <class Visit>
  [[nodiscard]] std::uint64_t look_ahead(std::uint64_t from, Visit visit) const noexcept {
    RingReader ahead = *this;
    for (ahead.position_ = from; ahead.position_ - position_ < capacity_;) {
      const std::uint32_t word = ahead.peek();
      if (word == 0) break;
      const Record record = ahead.open(word);
      if (!fits(record)) break;
      visit(record.header, record.payload);
      ahead.position_ += record_size(record.length_in_ring());
    }
    return ahead.position_;
  }

  // In a burst of short records with payloads of that length, fetches a later one.
  void prefetch(std::size_t length) const noexcept {
    for_lines_ahead(kReaderLead, length, [](const void* line) { __builtin_prefetch(line); });
  }

  // Passes a record with a payload of that length in the ring. True if the sender was told of the
  // space, which happens often enough that it never waits on a drained ring.
  bool consume(std::size_t length) noexcept {
    // The branch lets the processor run ahead without waiting for the length.
    if (length <= kOneLinePayload) [[likely]] {
      position_ += kLine;
    } else {
      position_ += record_size(length);
    }
    if (position_ < publish_at_) [[likely]] {
      return false;
    }
    publish_at_ = position_ + longest_payload();
    // Pairs with the acquire in RingWriter::refresh.
    control().consumed.store(position_, std::memory_order_release);
    return true;
  }

  // Makes the memory an empty ring again. Every record must have been read, and the writer gone.
  void clear() const noexcept {
    // Relaxed: RingTable::release publishes them.
    for (std::uint64_t line = 0; line < std::min(position_, capacity_); line += kLine) {
      first_word(line).store(0, std::memory_order_relaxed);
    }
    control().consumed.store(0, std::memory_order_relaxed);
  }

 private:
  std::uint64_t publish_at_ = 0;
};

}  // namespace tern::nemesis
