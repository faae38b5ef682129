// The copy buffers that this process uses with one peer, each for one fragment of data.
//
// Writing to a ring costs two transfers of each cache line: the sender takes it back from the
// receiver, who then fetches it. The lines of a copy buffer that has just been read are already
// here, so a reply in it costs one. Whoever holds one may fill it, and hands it over by a Pointer
// in a ring or in a collective's shared memory. The other holds it once it has read it.
//
// They come from a stock of either rank's pool, which takes it back only while none is in transit.
// Neither rank is told: each finds out when it next wants a buffer, and forgets those it held.
#pragma once

#include <vector>

#include "mpid/nemesis/copy_buffer_pool.hpp"

namespace tern::nemesis {

class CopyBuffers {
 public:
  // Towards a process with which there are none.
  CopyBuffers() = default;
  CopyBuffers(CopyBufferPool& pool, int peer) noexcept;

  // Whether take() is likely to give one. A caller shows by this that the pair is busy.
  [[nodiscard]] bool any() noexcept { return !held_.empty() || (may_get_more() && get_more()); }
  // Whether one has come since the last was taken: the peer spoke last.
  [[nodiscard]] bool fresh() const noexcept { return fresh_; }

  // The one that came last, since it is likeliest to be in the cache. Null if none is held.
  std::byte* take() noexcept;
  // For one that the peer took, once it has been read.
  void add(std::byte* buffer) noexcept;

  // Fills the next to be taken ahead of time. That is forgotten when any comes or goes, or at the
  // next call. With no data it only forgets.
  void fill_for(const void* filler, Bytes data) noexcept;
  [[nodiscard]] const std::byte* filled_for(const void* filler) const noexcept {
    return filler == filler_ ? held_.back() : nullptr;
  }

  // Whether a one-way buffer is free, or will be once this peer has read it.
  [[nodiscard]] bool expects_one_way() noexcept {
    return pool_ != nullptr && (pool_->has_one_way() || awaits_one_way());
  }
  [[nodiscard]] bool awaits_one_way() const noexcept { return pool_->awaits(other_->returned); }
  std::byte* take_one_way() noexcept {
    return pool_->has_one_way() ? pool_->take_one_way(other_->returned, ++sent_one_way_) : nullptr;
  }
  // For the oldest that the peer has sent, once it has been read.
  void give_back() noexcept;

 private:
  [[nodiscard]] bool may_get_more() const noexcept {
    if (stock_ == nullptr) return pool_ != nullptr;
    return !stock_->unissued.empty() || stock_->serial != serial_;
  }
  [[gnu::noinline]] bool get_more() noexcept;
  template <class Use>
  void with_next(PairEnd& own, Use use) noexcept;
  void check_own_stock() noexcept;
  [[gnu::noinline, gnu::cold]] void forget(bool own) noexcept;
  [[nodiscard]] bool is_own(const std::byte* buffer) const noexcept {
    return std::bit_cast<std::uintptr_t>(buffer) - pool_start_ < pool_size_;
  }

  std::vector<std::byte*> held_;
  const void* filler_ = nullptr;
  CopyBufferPool* pool_ = nullptr;
  std::uintptr_t pool_start_ = 0;
  std::size_t pool_size_ = 0;
  CopyBufferPool::Stock* stock_ = nullptr;
  std::uint64_t serial_ = 0;  // of that stock, when this pair got it
  PairEnd* own_ = nullptr;
  const PairEnd* other_ = nullptr;
  int peer_ = 0;
  int misses_before_asking_ = 0;
  std::uint32_t sent_one_way_ = 0;
  bool fresh_ = false;
};

}  // namespace tern::nemesis
