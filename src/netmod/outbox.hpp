// The bytes that wait for one peer, in order. Small payloads are copied, so that many
// packets go in one piece; large ones are borrowed until their token comes back.
#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "netmod/frame.hpp"

namespace tern::netmod {

// Tokens on their way back to the host.
class Receipts {
 public:
  [[nodiscard]] bool empty() const noexcept { return waiting_.empty(); }
  void add(void* token, bool delivered) { waiting_.push_back({token, delivered}); }
  void take(Receipts& others, bool delivered);
  void take(Receipts& others);
  // Says whether there were any.
  bool hand_back(Host& host) noexcept;

 private:
  struct Receipt {
    void* token;
    bool delivered;
  };

  std::vector<Receipt> waiting_;
  std::vector<Receipt> leaving_;  // the host may send more from inside sent()
};

class Outbox {
 public:
  // Up to here, a copy costs less than another entry in a gathering write.
  static constexpr std::size_t kCopyLimit = 2048;

  [[nodiscard]] bool empty() const noexcept { return added_ == written_; }
  [[nodiscard]] std::size_t size() const noexcept { return added_ - written_; }
  // Whether it should take no more packets that have no token.
  [[nodiscard]] bool full() const noexcept { return copied() >= std::size_t{1} << 20; }
  // Whether the first entry of gather() stays where it is.
  [[nodiscard]] bool first_is_borrowed() const noexcept {
    return pieces_.front().borrowed != nullptr;
  }

  // `skip` bytes of the packet have been written already.
  void add(const Frame& frame, std::span<const std::byte> payload, void* token, std::size_t skip);
  // Points at the first bytes, and says how many entries that took.
  std::size_t gather(std::span<iovec> entries) noexcept;
  void advance(std::size_t count, Receipts& receipts);
  void abandon(bool delivered, Receipts& receipts);

 private:
  struct Piece {
    const std::byte* borrowed;  // null for the next bytes of copies_
    std::size_t length;
  };
  struct Debt {
    std::uint64_t end;  // in the stream
    void* token;
  };

  [[nodiscard]] std::size_t copied() const noexcept { return copies_.size() - copies_written_; }
  void copy(std::span<const std::byte> bytes);

  std::deque<Piece> pieces_;
  std::deque<Debt> debts_;
  std::vector<std::byte> copies_;
  std::size_t copies_written_ = 0;
  std::uint64_t added_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace tern::netmod
