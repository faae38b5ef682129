// mpiexec proper: it places jobs, serves what needs a whole job's state, and decides when and how
// everything ends. Only proxies touch ranks.
#pragma once

#include "pm/coordinator/site.hpp"
#include "pm/plan/options.hpp"

namespace tern::pm {

// With no apps in `options`, the local proxy has adopted a running program. Returns the exit
// status.
int coordinate(const Options& options, LocalProxy local);

}  // namespace tern::pm
