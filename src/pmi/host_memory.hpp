// The memfd that a job's ranks on one host share, and how they get it without Tern's proxy.
#pragma once

#include "pmi/client.hpp"

namespace tern::pmi {

Descriptor make_host_memory();

// The first rank on a host makes the memory, and the others call it. No rank knows at first whether
// it is that one, so each listens, and a fence must pass between the two calls.
class Handover {
 public:
  // Needs the job's id.
  explicit Handover(const JobFacts& job);
  // Needs its map of hosts.
  [[nodiscard]] Descriptor complete() const;

 private:
  const JobFacts& job_;
  Descriptor listener_;
};

}  // namespace tern::pmi
