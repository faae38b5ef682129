// Starts this host's ranks of one job, as a "launch" order asks. Everything that can be checked is
// checked before the first rank starts.
#pragma once

#include <string>
#include <vector>

#include "pm/proxy/rank.hpp"
#include "pm/proxy/streams.hpp"

namespace tern::pm {

// `others` counts the ranks that are running here already, `proxy` is the name of the proxy's
// socket, and notices go to `link`. Throws if a rank cannot be
// started, perhaps with a code from program.hpp; others may be running by then.
void start_ranks(const Message& order, const std::vector<Rank*>& ranks, int others,
                 const std::string& proxy, LineStream& link, Streams& streams);

}  // namespace tern::pm
