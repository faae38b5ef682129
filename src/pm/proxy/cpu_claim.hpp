// How the jobs on a host, whoever started them, learn which CPUs the others use. A claim is the
// name of an abstract socket, so it ends with its proxy and leaves no file. It is only advice.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "util/descriptor.hpp"
#include "util/topology.hpp"

namespace tern::pm {

class CpuClaim {
 public:
  CpuClaim() = default;
  // `launcher` is a random number that stands for the job's mpiexec.
  CpuClaim(const std::vector<CpuList>& bindings, std::uint32_t launcher);

 private:
  std::vector<Descriptor> names_;
};

// How many claims each CPU has.
std::map<int, int> claimed_cpus();

// How many of those CPUs fall to that launcher, if each is shared evenly by all that claim it.
int fair_share(const CpuList& cpus, std::uint32_t launcher);

// Held from reading the claims to making one, so that jobs that start together see each other's.
// Empty if another holder does not let go in time.
Descriptor await_turn_to_claim();

}  // namespace tern::pm
