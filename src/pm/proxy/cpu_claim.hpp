// How the jobs on a host, whoever started them, learn where the others are bound. A claim is the
// name of an abstract socket, so it ends with its proxy and leaves no file. It is only advice.
#pragma once

#include <map>
#include <vector>

#include "util/descriptor.hpp"
#include "util/topology.hpp"

namespace tern::pm {

class CpuClaim {
 public:
  CpuClaim() = default;
  explicit CpuClaim(const std::vector<CpuList>& bindings);

 private:
  std::vector<Descriptor> names_;
};

// How many claims each CPU has.
std::map<int, int> claimed_cpus();

// Held from reading the claims to making one, so that jobs that start together see each other's.
// Empty if another holder does not let go in time.
Descriptor await_turn_to_claim();

}  // namespace tern::pm
