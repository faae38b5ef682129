// A reply slot: four cache lines that a pair of processes share for short messages in both
// directions.
//
// Whoever received the last message in it holds it, and may send the next one in it. Answering in
// the line just read takes about 0.7 of the time of a ring's fresh line. A message in the reply
// slot states its place among the records of its sender's ring, so the pair still has one order.
// The pair's lower process holds it first.
#pragma once

#include <algorithm>
#include <atomic>

#include "mpid/nemesis/record.hpp"
#include "util/cpu.hpp"
#include "util/memcheck.hpp"

namespace tern::nemesis {

// By the holder.
struct alignas(kApart) ReplyLines {
  std::uint32_t word;  // the place, then whose turn it is, the kind and the length
  std::uint32_t target;
  std::int32_t source;
  std::int32_t tag;
  std::byte payload[4 * kLine - sizeof(Header)];
};
static_assert(sizeof(ReplyLines) == 256);

class ReplySlot {
 public:
  static constexpr std::size_t kLongestPayload = sizeof ReplyLines::payload;

  // Of a pair that has none.
  ReplySlot() = default;
  ReplySlot(ReplyLines& line, bool lower) noexcept
      : line_(&line),
        own_turn_(lower ? kLowersTurn : kHighersTurn),
        others_turn_(own_turn_ ^ kTurnMask),
        state_(lower ? State::held : State::away) {
    if (memcheck::running) stop_sending();
  }

  [[nodiscard]] bool may_send() const noexcept { return state_ == State::held; }
  // Messages may still arrive in it, but none will be sent.
  void stop_sending() noexcept {
    on_return_ = State::shelved;
    if (may_send()) state_ = State::shelved;
  }

  // `position` is that of the sender's ring.
  void send(const Header& header, const std::byte* payload, std::size_t length,
            std::uint64_t position) noexcept {
    ReplyLines& line = *line_;
    const std::uint32_t word = others_turn_ | place(position) | header.kind << kKindShift | length;
    state_ = State::away;
    copy_first_line_last(line.payload, payload, length);
    line.target = header.target;
    line.source = header.source;
    line.tag = header.tag;
    // Pairs with the acquire in peek. It also ends our reads of the last message.
    std::atomic_ref(line.word).store(word, std::memory_order_release);
  }

  // The first word of a message that comes before the ring's record at `position`, or zero.
  [[nodiscard]] std::uint32_t peek(std::uint64_t position) const noexcept {
    if (state_ != State::away) return 0;
    // Pairs with the release in send.
    const std::uint32_t word = std::atomic_ref(line_->word).load(std::memory_order_acquire);
    return (word ^ (own_turn_ | place(position))) < kLowersTurn ? word : 0;
  }

  // Fetches a message's later lines for writing, so that the answer need not fetch them again.
  void own_lines(std::uint32_t word) const noexcept {
    for (std::size_t at = kOneLinePayload; at < payload(word).size(); at += kLine) {
      prefetch_for_write(line_->payload + at);
    }
  }

  // As peek, whatever its place among the ring's records.
  [[nodiscard]] std::uint32_t peek_anywhere() const noexcept {
    if (state_ != State::away) return 0;
    // Pairs with the release in send.
    const std::uint32_t word = std::atomic_ref(line_->word).load(std::memory_order_acquire);
    return (word & kTurnMask) == own_turn_ ? word : 0;
  }

  [[nodiscard]] Header header(std::uint32_t word) const noexcept {
    return {word >> kKindShift & kKindLimit, line_->target, line_->source, line_->tag};
  }
  [[nodiscard]] Bytes payload(std::uint32_t word) const noexcept {
    return {line_->payload, std::min<std::size_t>(word & kLengthMask, sizeof line_->payload)};
  }

  void consume() noexcept { state_ = on_return_; }

 private:
  enum class State : std::uint8_t { away, held, shelved };

  static constexpr int kKindShift = 8;
  static constexpr std::uint32_t kLengthMask = (1U << kKindShift) - 1;
  static constexpr std::uint32_t kFirstPlace = 1U
                                               << 16;  // leaves bits for the longest ring's lines
  static constexpr std::uint32_t kLowersTurn = 1U << 14;
  static constexpr std::uint32_t kHighersTurn = 1U << 15;
  static constexpr std::uint32_t kTurnMask = kLowersTurn | kHighersTurn;

  static std::uint32_t place(std::uint64_t position) noexcept {
    return position * (kFirstPlace / kLine);  // a position is whole lines
  }

  ReplyLines* line_ = nullptr;
  std::uint32_t own_turn_ = 0;
  std::uint32_t others_turn_ = 0;
  State state_ = State::shelved;
  State on_return_ = State::held;
};

}  // namespace tern::nemesis
