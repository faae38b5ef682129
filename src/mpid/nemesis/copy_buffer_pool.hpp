// The copy buffers in this rank's memory on one channel. Each takes memory once it is first used.
//
// Most lie in a few stocks. A stock serves one pair, between whose ranks its buffers pass, until it
// is idle and another pair wants it. The rest are one-way buffers, which carry a fragment to any
// rank and come back once it has been read. They make a short ring as quick as a long one.
#pragma once

#include <vector>

#include "mpid/nemesis/channel_memory.hpp"
#include "mpid/nemesis/doorbell.hpp"
#include "mpid/nemesis/tenants.hpp"

namespace tern::nemesis {

class CopyBufferPool {
 public:
  struct Stock {
    std::uint64_t serial = 0;  // changes when it is taken back
    bool used = false;         // its pair sets this
    std::span<std::byte> unissued;
  };

  CopyBufferPool(const ChannelMemory& channel, const Doorbell& doorbell);
  CopyBufferPool(const CopyBufferPool&) = delete;
  CopyBufferPool& operator=(const CopyBufferPool&) = delete;

  [[nodiscard]] const ChannelMemory& channel() const noexcept { return channel_; }
  [[nodiscard]] const Doorbell& doorbell() const noexcept { return doorbell_; }

  // For a busy pair that has none. Null if all serve pairs that are busy too.
  Stock* stock_for(int peer) noexcept;
  // A buffer of it that its pair does not have yet, or null.
  std::byte* issue(Stock& stock) noexcept;

  // A reader counts the one-way buffers that it has finished with in a PairEnd.
  using Returns = std::atomic<std::uint32_t>;
  [[nodiscard]] bool has_one_way() noexcept;
  // After has_one_way(). The buffer is out until `returns` reaches `number`.
  std::byte* take_one_way(const Returns& returns, std::uint32_t number) noexcept;
  [[nodiscard]] bool awaits(const Returns& returns) const noexcept;

 private:
  struct OneWay {
    const Returns* returns = nullptr;  // null unless it is out
    std::uint32_t number = 0;
  };

  bool take_back(std::size_t stock) noexcept;
  void collect(const Returns& returns) noexcept;
  [[nodiscard]] std::span<std::byte> one_way_memory(std::size_t index) const noexcept;

  const ChannelMemory& channel_;
  const Doorbell& doorbell_;
  std::span<std::byte> memory_;
  std::vector<Stock> stocks_;
  Tenants tenants_;
  std::vector<OneWay> one_way_;
  std::size_t next_ = 0;       // they go in turn, as the lines of a ring do
  std::size_t committed_ = 0;  // the first so many have memory
};

}  // namespace tern::nemesis
