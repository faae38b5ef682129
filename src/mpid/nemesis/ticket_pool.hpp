// The tickets that a rank has for its sends on one channel. They take memory a page at a time.
#pragma once

#include <vector>

#include "mpid/nemesis/channel_memory.hpp"

namespace tern::nemesis {

class TicketPool {
 public:
  // Zero if all are in use, or there is no memory.
  TicketId take(const ChannelMemory& channel) noexcept {
    if (free_.empty() && !refill(channel)) [[unlikely]] {
      return 0;
    }
    const TicketId id = free_.back() + kTicketsPerRank;
    free_.pop_back();
    return id;
  }
  // Neither allocates.
  void give_back(TicketId id) noexcept { free_.push_back(id); }
  void give_back_once_forgotten(TicketId id) noexcept { withdrawn_.push_back(id); }

 private:
  [[gnu::noinline]] bool refill(const ChannelMemory& channel) noexcept;

  std::vector<TicketId> free_;
  std::vector<TicketId> withdrawn_;
  std::uint32_t made_ = 0;
};

}  // namespace tern::nemesis
