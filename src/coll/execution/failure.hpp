// Passing a failure on, so that no rank succeeds with data that depends on it.
//
// A rank whose part has failed still makes all its transfers, but sends each message with a wrong
// length, which its receiver checks anyway. An empty notice goes ahead, whose tag gives the class.
//
// After a member's death, some ranks may have left a call of several collectives early, and so be
// out of step. A rank that has heard of a death therefore fails all later collectives too.
#pragma once

#include "comm/comm.hpp"

namespace tern::coll {

[[gnu::cold]] void send_notice(Comm& comm, int rank, int error);
// The error code for a notice from that rank, which this takes, or MPI_SUCCESS if there is none.
[[gnu::cold]] int take_notice(Comm& comm, int rank) noexcept;

// The error code for a rank that has failed with that class.
[[gnu::cold]] int failure_at(int rank, int error_class) noexcept;

inline bool has_lost_member(const Comm& comm) noexcept {
  return comm.lost_member || (comm.is_inter() && comm.local->lost_member);
}
// Sets that if the error is a death.
[[gnu::cold]] void remember_failure(Comm& comm, int error) noexcept;
// The error code of the later collectives.
[[gnu::cold]] int earlier_death() noexcept;

}  // namespace tern::coll
