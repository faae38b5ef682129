// What accept, connect, join and spawn share: two groups become an intercommunicator once their
// roots have traded descriptions somehow.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "comm/comm.hpp"

namespace tern::mpi {

// Gives this group's description to the other root, and returns that root's.
using Trade = std::function<std::string(std::string_view own)>;

// Collective over `comm`. Only the root trades, and every member throws if the trade does.
Ref<Comm> introduce(Comm& comm, int root, const Trade& trade);

}  // namespace tern::mpi
