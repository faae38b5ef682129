// A host's own addresses. No name is looked up.
#pragma once

#include <string>
#include <vector>

#include "pmi/message.hpp"

namespace tern::pm {

// In numbers, as people write them.
std::vector<std::string> own_addresses();
// Equal in the processes of one kernel and network namespace. Empty without /proc.
std::string own_kernel();
// A proxy's "location": where ssh reached this host, or else all its addresses.
pmi::Message own_whereabouts();

}  // namespace tern::pm
