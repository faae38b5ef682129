#include "mpid/nemesis/ticket_pool.hpp"

#include <new>

namespace tern::nemesis {

bool TicketPool::refill(const ChannelMemory& channel) noexcept {
  constexpr std::uint32_t kPerPage = kPage / sizeof(TicketWord);
  if (!channel.has_tickets()) return false;
  TicketWord* const table = channel.tickets(channel.segment().own_rank());
  std::erase_if(withdrawn_, [&](TicketId id) {
    const bool forgotten = Ticket(table, id).forgotten();
    if (forgotten) give_back(id);
    return forgotten;
  });
  if (!free_.empty()) return true;
  if (made_ == kTicketsPerRank ||
      !channel.commit(std::as_writable_bytes(std::span(table + made_, kPerPage)))) {
    return false;
  }
  try {
    free_.reserve(made_ + kPerPage);
    withdrawn_.reserve(made_ + kPerPage);
  } catch (const std::bad_alloc&) {
    return false;
  }
  // Without the first place, no generation makes an id of zero.
  for (TicketId id = made_ + kPerPage - 1; id != 0 && id >= made_; --id) give_back(id);
  made_ += kPerPage;
  return true;
}

}  // namespace tern::nemesis
