// MPIX_Queue_status.
#include <algorithm>

#include "api/pt2pt.hpp"
#include "comm/comm.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::mpi {

namespace {

void fill_in(MPIX_Queue_figures* figures, const ch3::Gauges& gauges, const ch3::Pending& pending) {
  const auto both = [](const ch3::Gauge& gauge) { return MPIX_Queue_level{gauge.now, gauge.peak}; };
  // Field by field: assigning the whole would first clear it with a slow string instruction.
  figures->posted = both(gauges.posted);
  figures->unexpected = both(gauges.unexpected);
  figures->unexpected_bytes = both(gauges.unexpected_bytes);
  figures->rendezvous = both(gauges.rendezvous);
  figures->rendezvous_bytes = both(gauges.rendezvous_bytes);
  figures->held_sends = both(gauges.held_sends);
  figures->unseen_messages = pending.messages;
  figures->unseen_bytes = pending.bytes;
  figures->netmod_due = ch3::netmod_is_due() ? 1 : 0;
  std::fill(std::begin(figures->reserved), std::end(figures->reserved), 0);
}

[[gnu::noinline]] void sum_lanes(MPIX_Queue_figures* figures, Comm& comm) {
  ch3::Gauges gauges = comm.gauges();
  ch3::Pending pending = ch3::pending_in_shared_memory(&comm);
  for (const Ref<Comm>& lane : comm.lanes) {
    gauges.add(lane->gauges());
    pending += ch3::pending_in_shared_memory(lane.get());
  }
  fill_in(figures, gauges, pending);
}

}  // namespace

void queue_status(Comm* comm, MPIX_Queue_figures* figures) {
  if (!ch3::kTrackingBuilt) {
    fail(MPI_ERR_UNSUPPORTED_OPERATION,
         "this Tern was configured with --disable-tracking; use a build without that option");
  }
  if (comm != nullptr && !comm->lanes.empty()) return sum_lanes(figures, *comm);
  const ch3::Pending pending = ch3::pending_in_shared_memory(comm);
  if (comm != nullptr) return fill_in(figures, comm->gauges(), pending);
  if (const ch3::Gauges* const whole = ch3::gauges_of_all_channels()) {
    return fill_in(figures, *whole, pending);
  }
  fill_in(figures, ch3::sum_of_gauges(), pending);
}

}  // namespace tern::mpi
