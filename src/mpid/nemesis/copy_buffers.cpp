#include "mpid/nemesis/copy_buffers.hpp"

#include "util/memcheck.hpp"

namespace tern::nemesis {

CopyBuffers::CopyBuffers(CopyBufferPool& pool, int peer) noexcept
    : pool_(&pool),
      pool_start_(std::bit_cast<std::uintptr_t>(pool.channel().own_copy_buffers().data())),
      pool_size_(pool.channel().own_copy_buffers().size()),
      own_(&pool.channel().own_end(peer)),
      other_(&pool.channel().other_end(peer)),
      peer_(peer) {}

void CopyBuffers::forget(bool own) noexcept {
  std::erase_if(held_, [&](const std::byte* buffer) { return is_own(buffer) == own; });
  filler_ = nullptr;
}

void CopyBuffers::check_own_stock() noexcept {
  if (stock_ == nullptr || stock_->serial == serial_) return;
  stock_ = nullptr;
  forget(/*own=*/true);
}

bool CopyBuffers::get_more() noexcept {
  constexpr int kMissesPerAsk = 32;
  check_own_stock();
  if (stock_ == nullptr) {
    if (memcheck::running || --misses_before_asking_ > 0) return false;
    misses_before_asking_ = kMissesPerAsk;
    stock_ = pool_->stock_for(peer_);
    if (stock_ == nullptr) return false;
    serial_ = stock_->serial;
  }
  std::byte* const buffer = pool_->issue(*stock_);
  if (buffer == nullptr) return false;
  held_.push_back(buffer);
  fresh_ = true;
  return true;
}

// Calls use() if a buffer is held. The peer cannot take the last of them back meanwhile.
template <class Use>
void CopyBuffers::with_next(Use use) noexcept {
  check_own_stock();
  if (!held_.empty() && !is_own(held_.back())) {
    if (own_->stock.enter()) {
      use();
      return own_->stock.leave();
    }
    forget(/*own=*/false);
  }
  if (!held_.empty()) use();
}

void CopyBuffers::count(std::int32_t change) noexcept {
  std::atomic<std::int32_t>& total = own_->handed_over;
  // Pairs with the load in CopyBufferPool::take_back: our reads of a buffer end before its reuse.
  total.store(total.load(std::memory_order_relaxed) + change, std::memory_order_release);
}

std::byte* CopyBuffers::take() noexcept {
  std::byte* buffer = nullptr;
  with_next([&] {
    buffer = held_.back();
    held_.pop_back();
    count(1);
    if (stock_ != nullptr) stock_->used = true;
  });
  fresh_ = false;
  filler_ = nullptr;
  return buffer;
}

void CopyBuffers::add(std::byte* buffer) noexcept {
  if (!is_own(buffer) && own_->stock.ended()) {
    forget(/*own=*/false);
    own_->stock.accept(!pool_->doorbell().hears_membarriers());
  }
  count(-1);
  // Memcheck would go on seeing what this process last wrote there.
  if (memcheck::running) return;
  held_.push_back(buffer);
  fresh_ = true;
  filler_ = nullptr;
}

void CopyBuffers::fill_for(const void* filler, Bytes data) noexcept {
  filler_ = nullptr;
  if (data.empty()) return;
  with_next([&] {
    copy_bytes(held_.back(), data.data(), data.size());
    filler_ = filler;
  });
}

void CopyBuffers::give_back() noexcept {
  std::atomic<std::uint32_t>& returned = own_->returned;
  // Pairs with the acquire in CopyBufferPool::collect: our reads end before it is filled again.
  returned.store(returned.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

}  // namespace tern::nemesis
