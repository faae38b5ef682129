#include "netmod/outbox.hpp"

#include <algorithm>

namespace tern::netmod {

void Receipts::take(Receipts& others, bool delivered) {
  for (const Receipt& receipt : others.waiting_) add(receipt.token, delivered);
  others.waiting_.clear();
}

void Receipts::take(Receipts& others) {
  waiting_.insert(waiting_.end(), others.waiting_.begin(), others.waiting_.end());
  others.waiting_.clear();
}

bool Receipts::hand_back(Host& host) noexcept {
  if (waiting_.empty()) return false;
  leaving_.swap(waiting_);
  for (const Receipt& receipt : leaving_) host.sent(receipt.token, receipt.delivered);
  leaving_.clear();
  return true;
}

void Outbox::add(const Frame& frame, std::span<const std::byte> payload, void* token,
                 std::size_t skip) {
  added_ += frame.size() + payload.size() - skip;
  if (skip < frame.size()) {
    copy(frame.bytes().subspan(skip));
  } else {
    payload = payload.subspan(skip - frame.size());
  }
  if (token == nullptr || payload.size() <= kCopyLimit) {
    copy(payload);
  } else {
    pieces_.push_back({payload.data(), payload.size()});
  }
  if (token != nullptr) debts_.push_back({added_, token});
}

void Outbox::copy(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  copies_.insert(copies_.end(), bytes.begin(), bytes.end());
  if (pieces_.empty() || pieces_.back().borrowed != nullptr) pieces_.push_back({nullptr, 0});
  pieces_.back().length += bytes.size();
}

std::size_t Outbox::gather(std::span<iovec> entries) noexcept {
  const std::size_t count = std::min(entries.size(), pieces_.size());
  std::byte* next_copy = copies_.data() + copies_written_;
  for (std::size_t i = 0; i < count; ++i) {
    const Piece& piece = pieces_[i];
    entries[i] = {const_cast<std::byte*>(piece.borrowed), piece.length};
    if (piece.borrowed != nullptr) continue;
    entries[i].iov_base = next_copy;
    next_copy += piece.length;
  }
  return count;
}

void Outbox::advance(std::size_t count, Receipts& receipts) {
  written_ += count;
  while (count != 0) {
    Piece& piece = pieces_.front();
    const std::size_t part = std::min(count, piece.length);
    if (piece.borrowed != nullptr) {
      piece.borrowed += part;
    } else {
      copies_written_ += part;
    }
    count -= part;
    piece.length -= part;
    if (piece.length == 0) pieces_.pop_front();
  }
  if (copies_written_ >= copied()) {
    copies_.erase(copies_.begin(), copies_.begin() + static_cast<std::ptrdiff_t>(copies_written_));
    copies_written_ = 0;
  }
  for (; !debts_.empty() && debts_.front().end <= written_; debts_.pop_front()) {
    receipts.add(debts_.front().token, true);
  }
}

void Outbox::abandon(bool delivered, Receipts& receipts) {
  for (const Debt& debt : debts_) receipts.add(debt.token, delivered);
  *this = {};
}

}  // namespace tern::netmod
