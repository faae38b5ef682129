// Turns a rank's request to spawn into a job that has yet to be placed.
#pragma once

#include <string>
#include <vector>

#include "pm/coordinator/job.hpp"

namespace tern::pm {

// Tern's request, which carries the parent's present directory and environment.
Job read_spawn_request(const Message& request);

// Standard PMI-1 sends a block of lines for each program, from "mcmd=spawn" to "endcmd".
bool is_whole_spawn_request(const std::vector<std::string>& lines);
// The children start as `parent` did.
Job read_spawn_request(const std::vector<std::string>& lines, const App& parent);

}  // namespace tern::pm
