// The processes that this one knows, and where they are, as the layers above the device see them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "mpid/job/job.hpp"
#include "mpid/job/locality.hpp"

namespace tern::ch3 {

Job& own_job() noexcept;
int own_job_size() noexcept;
Process self() noexcept;
// The job with that id, made if it is new. Its connections close when its last reference goes.
Ref<Job> job_named(std::uint64_t id);

Node node_of(Process process);
// Of a process of this node, on a host with more than Locality::kMostUndivided ranks. All get the
// same answer, for which this may wait until that process has started MPI.
Locality locality_of(Process process);
// Equal in processes of any jobs that can share memory; 0 if this one shares none with other jobs.
std::uint64_t own_memory_domain();

// Widens the listeners to other hosts, then gives what a process of another job needs in order to
// reach this one, the job's secret included.
std::string own_card();

struct Acquaintance {
  Ref<Job> job;
  int rank;

  [[nodiscard]] Process process() const noexcept { return {job.get(), rank}; }
};
// Learns of a process from its business card, without connecting. Throws if that is malformed.
Acquaintance read_card(std::string_view card);

// Connects now rather than at the first send, so that the process's death is noticed.
void watch(Process process);

}  // namespace tern::ch3
