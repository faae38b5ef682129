// Where the settings say that the report goes.
#pragma once

#include "pmi/client.hpp"
#include "stats/report/record.hpp"

namespace tern::stats {

// Tells the other hosts whether rank 0 will write the report. Once, before the launcher's exchange.
void announce_writer(pmi::Client& launcher);

// Removes what an older job left in this one's files.
void clear_outputs(const pmi::JobFacts& job);

// Fixes the paths, since the program may change its directory. Throws if a file could not be
// written.
Destinations check_outputs(const pmi::JobFacts& job);

}  // namespace tern::stats
