#include "mpid/nemesis/copy_buffer_pool.hpp"

namespace tern::nemesis {

CopyBufferPool::CopyBufferPool(const ChannelMemory& channel, const Doorbell& doorbell)
    : channel_(channel),
      doorbell_(doorbell),
      memory_(channel.own_copy_buffers()),
      stocks_(channel.layout().stocks),
      tenants_(stocks_.size(), channel.segment().rank_count()),
      one_way_(channel.layout().one_way_buffers) {}

CopyBufferPool::Stock* CopyBufferPool::stock_for(int peer) noexcept {
  if (!tenants_.vacant()) {
    tenants_.make_room_for(
        peer, now(), [&](std::size_t stock) { return std::exchange(stocks_[stock].used, false); },
        [&](std::size_t stock) { return take_back(stock); });
  }
  const std::optional<std::size_t> index = tenants_.vacant();
  if (!index || !channel_.commit_pair(peer)) return nullptr;
  tenants_.admit(*index, peer);
  const std::size_t size = channel_.layout().stock_size;
  stocks_[*index].unissued = memory_.subspan(*index * size, size);
  return &stocks_[*index];
}

bool CopyBufferPool::take_back(std::size_t stock) noexcept {
  const PairEnd& own = channel_.own_end(tenants_.of(stock));
  PairEnd& other = channel_.other_end(tenants_.of(stock));
  // Pairs with the release in CopyBuffers::count.
  const auto any_in_transit = [&] { return own.handed_over + other.handed_over != 0; };
  if (!other.stock.take_back(any_in_transit)) return false;
  ++stocks_[stock].serial;
  return true;
}

std::byte* CopyBufferPool::issue(Stock& stock) noexcept {
  const std::span<std::byte> room = std::exchange(stock.unissued, {});
  if (room.empty() || !channel_.commit(room.first(kLongestFragment))) return nullptr;
  stock.unissued = room.subspan(kLongestFragment);
  return room.data();
}

std::span<std::byte> CopyBufferPool::one_way_memory(std::size_t index) const noexcept {
  return memory_.subspan(stocks_.size() * channel_.layout().stock_size + index * kLongestFragment,
                         kLongestFragment);
}

// All of one reader's at once, so that its count is fetched about once a lap.
void CopyBufferPool::collect(const Returns& returns) noexcept {
  // Pairs with the release in CopyBuffers::give_back.
  const std::uint32_t count = returns.load(std::memory_order_acquire);
  for (OneWay& buffer : one_way_) {
    if (buffer.returns == &returns && static_cast<std::int32_t>(count - buffer.number) >= 0) {
      buffer.returns = nullptr;
    }
  }
}

bool CopyBufferPool::has_one_way() noexcept {
  const Returns* collected = nullptr;
  std::size_t index = next_;
  for (std::size_t left = one_way_.size(); left > 0; --left, ++index) {
    if (index == one_way_.size()) index = 0;
    if (index == committed_) {
      if (!channel_.commit(one_way_memory(index))) {
        one_way_.resize(committed_);
        next_ = 0;
        return has_one_way();
      }
      ++committed_;
    }
    const Returns* const returns = one_way_[index].returns;
    if (returns != nullptr && std::exchange(collected, returns) != returns) collect(*returns);
    if (one_way_[index].returns == nullptr) {
      next_ = index;
      return true;
    }
  }
  return false;
}

std::byte* CopyBufferPool::take_one_way(const Returns& returns, std::uint32_t number) noexcept {
  one_way_[next_] = {&returns, number};
  return one_way_memory(next_++).data();
}

bool CopyBufferPool::awaits(const Returns& returns) const noexcept {
  return std::ranges::find(one_way_, &returns, &OneWay::returns) != one_way_.end();
}

}  // namespace tern::nemesis
