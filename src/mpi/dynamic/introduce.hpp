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
// `remote_root`, if given, gets the rank of the other group's root.
Ref<Comm> introduce(Comm& comm, int root, const Trade& trade, int* remote_root = nullptr);

}  // namespace tern::mpi
