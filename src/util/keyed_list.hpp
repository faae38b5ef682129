// Entries in the order that they were added, each of which is found by its key in constant time.
// An Entry has key(), and one that is default-constructed is vacant(): it holds an erased one's
// place until the index is next rebuilt.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace tern {

template <class Entry>
class KeyedList {
 public:
  using Key = decltype(std::declval<const Entry&>().key());

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size() - vacant_; }
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] Entry& back() noexcept { return entries_.back(); }

  // Null if there is none. The pointer lasts until the list next changes.
  [[nodiscard]] const Entry* find(Key key) const noexcept {
    if (index_.empty()) {
      for (const Entry& entry : entries_) {
        if (entry.key() == key && !entry.vacant()) return &entry;
      }
      return nullptr;
    }
    for (std::size_t slot = home_of(key); index_[slot] != 0; slot = after(slot)) {
      const std::size_t position = index_[slot] - 1;
      if (position >= entries_.size()) continue;
      const Entry& entry = entries_[position];
      if (entry.key() == key && !entry.vacant()) return &entry;
    }
    return nullptr;
  }
  [[nodiscard]] Entry* find(Key key) noexcept {
    return const_cast<Entry*>(std::as_const(*this).find(key));
  }

  // Makes room for that many more.
  [[gnu::always_inline]] void reserve(std::size_t more) {
    const std::size_t places = entries_.size() + more;
    if (places > entries_.capacity()) entries_.reserve(std::max(places + size(), kMostScanned));
    if (index_.empty() ? places > kMostScanned : 2 * (slots_used_ + more) > index_.size()) {
      index_.resize(std::bit_ceil(3 * size() + 2 * more));
      compact();
    }
  }

  // Its key is not in the list.
  void push_back(Entry entry) {
    reserve(1);
    entries_.push_back(std::move(entry));
    if (!index_.empty()) enter(entries_.size() - 1);
  }

  void erase(Entry& entry) noexcept {
    entry = {};
    ++vacant_;
    for (; !entries_.empty() && entries_.back().vacant(); --vacant_) entries_.pop_back();
    if (entries_.empty()) index_.clear();
  }

  // All of them, in order.
  std::span<const Entry> entries() noexcept {
    if (vacant_ != 0) compact();
    return entries_;
  }

 private:
  static constexpr std::size_t kMostScanned = 8;

  [[nodiscard]] std::size_t home_of(Key key) const noexcept {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    return (std::hash<Key>{}(key)*kGoldenRatio >> 32) & (index_.size() - 1);
  }
  [[nodiscard]] std::size_t after(std::size_t slot) const noexcept {
    return (slot + 1) & (index_.size() - 1);
  }

  void enter(std::size_t position) noexcept {
    std::size_t slot = home_of(entries_[position].key());
    while (index_[slot] != 0) slot = after(slot);
    index_[slot] = static_cast<std::uint32_t>(position + 1);
    ++slots_used_;
  }

  [[gnu::noinline]] void compact() noexcept {
    if (vacant_ != 0) std::erase_if(entries_, [](const Entry& entry) { return entry.vacant(); });
    vacant_ = 0;
    if (index_.empty()) return;
    std::fill(index_.begin(), index_.end(), 0);
    slots_used_ = 0;
    for (std::size_t position = 0; position < entries_.size(); ++position) enter(position);
  }

  std::vector<Entry> entries_;  // the last is not vacant
  // A hash table of positions plus one, at most half full; empty for a short list. An erased
  // entry's slot stays, and misleads nobody, since a search compares the keys.
  std::vector<std::uint32_t> index_;
  std::uint32_t slots_used_ = 0;
  std::uint32_t vacant_ = 0;
};

}  // namespace tern
