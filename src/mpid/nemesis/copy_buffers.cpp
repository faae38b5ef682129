#include "mpid/nemesis/copy_buffers.hpp"

#include "util/memcheck.hpp"

namespace tern::nemesis {
namespace {

void count_handed_over(PairEnd& own, std::int32_t change) noexcept {
  std::atomic<std::int32_t>& total = own.handed_over;
  // Pairs with the load in CopyBufferPool::take_back: our reads of a buffer end before its reuse.
  total.store(total.load(std::memory_order_relaxed) + change, std::memory_order_release);
}

}  // namespace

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

// Calls use(buffer) with the next, if one is held. The peer cannot take it back meanwhile.
template <class Use>
void CopyBuffers::with_next(PairEnd& own, Use use) noexcept {
  check_own_stock();
  if (held_.empty()) return;
  std::byte* const buffer = held_.back();
  if (is_own(buffer)) return use(buffer);
  if (own.stock.enter()) [[likely]] {
    use(buffer);
    return own.stock.leave();
  }
  forget(/*own=*/false);
  if (!held_.empty()) use(held_.back());
}

std::byte* CopyBuffers::take() noexcept {
  fresh_ = false;
  filler_ = nullptr;
  if (held_.empty()) return nullptr;
  PairEnd& own = *own_;
  if (stock_ != nullptr) stock_->used = true;
  std::byte* taken = nullptr;
  with_next(own, [&](std::byte* buffer) {
    taken = buffer;
    held_.pop_back();
    count_handed_over(own, 1);
  });
  return taken;
}

void CopyBuffers::add(std::byte* buffer) noexcept {
  PairEnd& own = *own_;
  if (!is_own(buffer) && own.stock.ended()) [[unlikely]] {
    forget(/*own=*/false);
    own.stock.accept(!pool_->doorbell().hears_membarriers());
  }
  // Memcheck would go on seeing what this process last wrote there.
  if (!memcheck::running) {
    held_.push_back(buffer);
    fresh_ = true;
    filler_ = nullptr;
  }
  count_handed_over(own, -1);
}

void CopyBuffers::fill_for(const void* filler, Bytes data) noexcept {
  filler_ = nullptr;
  if (data.empty() || held_.empty()) return;
  with_next(*own_, [&](std::byte* buffer) {
    copy_bytes(buffer, data.data(), data.size());
    filler_ = filler;
  });
}

void CopyBuffers::give_back() noexcept {
  std::atomic<std::uint32_t>& returned = own_->returned;
  // Pairs with the acquire in CopyBufferPool::collect: our reads end before it is filled again.
  returned.store(returned.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

}  // namespace tern::nemesis
