// Collectives of an intercommunicator. Most are a collective in each group, joined by messages
// between the two ranks 0.
#pragma once

#include "coll/core/team.hpp"

namespace tern::coll {

// Any collective of an intercommunicator. `remote` has this process's rank and the other group's
// size. Ends with an await.
void perform_between(const Team& local, const Team& remote, const Call& call);

}  // namespace tern::coll
