// The process on each host that starts its ranks and watches over them. It lives in a session of
// its own and adopts orphans, so that when its link closes, even because mpiexec was killed, it
// can end every descendant.
#pragma once

#include "pm/line_stream.hpp"

namespace tern::pm {

// `adopted`, if open, connects to a running program, which becomes rank 0 of job 0.
// Returns the exit status.
int run_proxy(LineStream link, Descriptor adopted);

}  // namespace tern::pm
