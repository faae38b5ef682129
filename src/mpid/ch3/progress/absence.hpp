// What a rank that is making progress does about ranks that are outside MPI, and about its own
// absence to come. The caller holds the channel.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Whether anything could move there without a further call.
bool has_work(Vci& vci) noexcept;
bool has_remote_peers(Vci& first) noexcept;

// Wakes the helper threads of neighbours that have long owed an answer, and gives the time at which
// the next is due. A time of kNever has no patience.
[[gnu::noinline]] Nanoseconds summon_neighbors(Vci& vci, Nanoseconds time) noexcept;

// Call now and then. It takes what absent senders have offered, summons, and puts the watch off.
// Says whether anything happened.
[[gnu::noinline]] bool mind_absence(Vci& vci, Nanoseconds time) noexcept;
// Whether that needs the precise time.
inline bool absence_matters(const Vci& vci) noexcept {
  return !vci.unanswered.empty() || !vci.streams_awaited.empty() ||
         vci.device.watch.has_short_period();
}

}  // namespace tern::ch3
