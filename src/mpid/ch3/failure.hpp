// Dead and unreachable peers. Their requests complete with MPI_ERR_PROC_ABORTED, and what they
// had sent whole can still be received.
#pragma once

#include <string_view>

#include "mpid/ch3/request.hpp"

namespace tern::ch3 {

void fail_peer(Vc& peer, std::string_view reason) noexcept;

// An error code that names the peer and why it failed.
int failure_code(const Vc& peer) noexcept;

// Completes a request that is on no list with its peer's failure.
void complete_as_failed(Request& request, const Vc& peer) noexcept;

// The failed peer that makes a receive from that source hopeless, or null. For any source, that
// takes the failure of every other process that could send.
Vc* failed_source(Context& context, int source);

// Connects to the peers that posted receives wait for. A process that has never been spoken to
// has no connection whose loss would report its death.
void watch_awaited_peers() noexcept;

}  // namespace tern::ch3
