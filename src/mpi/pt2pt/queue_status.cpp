// MPIX_Queue_status.

#include "api/pt2pt.hpp"
#include "comm/comm.hpp"
#include "mpid/ch3/census.hpp"
#include "mpid/ch3/gauges.hpp"

namespace tern::mpi {

void queue_status(Comm* comm, MPIX_Queue_figures* figures) {
  if (!ch3::kTrackingBuilt) {
    fail(MPI_ERR_UNSUPPORTED_OPERATION,
         "this Tern was configured with --disable-tracking; use a build without that option");
  }
  const ch3::Gauges& gauges = comm != nullptr ? comm->gauges() : ch3::process_gauges;
  const ch3::Unseen unseen = ch3::unseen_in_shared_memory(comm);
  const auto both = [](const ch3::Gauge& gauge) { return MPIX_Queue_level{gauge.now, gauge.peak}; };
  *figures = {.posted = both(gauges.posted),
              .unexpected = both(gauges.unexpected),
              .unexpected_bytes = both(gauges.unexpected_bytes),
              .rendezvous = both(gauges.rendezvous),
              .rendezvous_bytes = both(gauges.rendezvous_bytes),
              .held_sends = both(gauges.held_sends),
              .unseen_messages = unseen.messages,
              .unseen_bytes = unseen.bytes,
              .netmod_due = ch3::netmod_is_due() ? 1 : 0,
              .reserved = {}};
}

}  // namespace tern::mpi
