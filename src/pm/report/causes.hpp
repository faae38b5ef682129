// What the ranks' waits, taken together, say about why a job is stuck.
#pragma once

#include "pm/report/wording.hpp"

namespace tern::pm {

// A sentence for each; one may have further lines.
std::vector<std::string> find_causes(const Picture& picture, const Wording& wording);

}  // namespace tern::pm
