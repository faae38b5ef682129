// A message's first packet meets its receive, or waits for one; and eager data follows it.
#pragma once

#include "mpid/ch3/protocol/failure.hpp"

namespace tern::ch3 {

[[gnu::noinline]] bool drop_if_withdrawn(MatchQueues& queues, UnexpectedMessage& rts) noexcept;

// Queues receive before they know their communicator's size, so a source is checked only now.
[[gnu::always_inline]] inline UnexpectedMessage* find_unexpected(Context& context, int source,
                                                                 int tag) noexcept {
  for (;;) {
    UnexpectedMessage* const message = context.queues().unexpected.find(source, tag);
    if (message == nullptr) return nullptr;
    if (source == MPI_ANY_SOURCE && !is_possible_source(context, message->header)) {
      reject(context.queues(), *message);
    } else if (message->rts.ticket == 0 || !drop_if_withdrawn(context.queues(), *message)) {
      return message;
    }
  }
}

// Takes what that found off its queue. False if its sender has withdrawn it since, and it is gone.
bool take_unexpected(MatchQueues& queues, UnexpectedMessage& message) noexcept;

// For kEager. Says whether it took the last receive of its context.
bool handle_whole_message(Vc& sender, const Header& header, Bytes payload) noexcept;
void handle_rts(Vc& sender, const Header& header, const Rts& rts) noexcept;

// For an eager message whose data will follow, in order.
void begin_eager(Vc& sender, const Header& header, std::size_t length) noexcept;
void continue_eager(Vc& sender, Bytes payload) noexcept;
// Its data has been put in place by other means.
void end_eager(Vc& sender) noexcept;

// Gives a receive a message that came before it, and has been taken off its queue.
void receive_unexpected(Request& receive, UnexpectedMessage& message) noexcept;
// No more of that message's data will come. Serves the receive that has claimed it, if any.
void end_unexpected(UnexpectedMessage& message) noexcept;

}  // namespace tern::ch3
