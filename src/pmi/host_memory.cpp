#include "pmi/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "pmi/connection.hpp"
#include "util/error.hpp"

namespace tern::pmi {
namespace {

std::string socket_name(const JobFacts& job, int rank) {
  return fmt::format("tern-start-{:x}-{}", job.id, rank);
}

}  // namespace

Descriptor make_host_memory() {
  Descriptor memory(memfd_create("tern", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory) fail_system("make shared memory");
  return memory;
}

Handover::Handover(const JobFacts& job)
    : job_(job), listener_(listen_at(socket_name(job, job.rank))) {}

Descriptor Handover::complete() const {
  const std::vector<int>& hosts = job_.host_of;
  const int host = hosts[job_.rank];
  const auto first = static_cast<int>(std::ranges::find(hosts, host) - hosts.begin());
  if (job_.rank != first) {
    Descriptor socket = connect_own_user(socket_name(job_, first));
    if (!socket) fail(MPI_ERR_OTHER, "cannot reach rank {}, which is on this host", first);
    Connection giver(std::move(socket));
    giver.receive();
    return std::move(giver.take_descriptors(1)[0]);
  }
  Descriptor memory = make_host_memory();
  for (auto others = std::ranges::count(hosts, host) - 1; others > 0;) {
    if (Descriptor socket = accept_own_user(listener_.get())) {
      Connection(std::move(socket)).send(Message("memory"), std::array{memory.get()});
      --others;
    }
  }
  return memory;
}

}  // namespace tern::pmi
