// Dead and unreachable processes. Their requests complete with MPI_ERR_PROC_ABORTED, and what they
// had sent whole can still be received.
#pragma once

#include <string_view>

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

void fail_vc(Vc& vc, std::string_view reason) noexcept;
// For the sender of a malformed packet, or of an unexpected message with an impossible source.
[[gnu::cold]] void reject(Vc& sender) noexcept;
[[gnu::cold]] void reject(MatchQueues& queues, UnexpectedMessage& message) noexcept;
// For one whose message there is no memory to keep. Its later messages must not pass that.
[[gnu::cold]] void lose_message(Vc& sender) noexcept;

// The failed VC that makes a receive from that source hopeless, or null. For any source, that takes
// the failure of every other process that could send.
Vc* failed_source(Context& context, int source);

// Connects to the processes that posted receives wait for. One that has never been spoken to has no
// connection whose loss would report its death.
void watch_awaited_processes(Vci& vci) noexcept;

}  // namespace tern::ch3
