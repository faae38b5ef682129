// Chooses an algorithm for a call, from facts that are equal on every member of the team.
#pragma once

#include "coll/core/team.hpp"

namespace tern::coll {

// Emits the steps of the chosen algorithm and a last await. The call has no MPI_IN_PLACE left.
void perform(const Team& team, const Call& call);

// The team for a call that has no segment, or whose segment has declined with that answer.
Team by_messages(Team team, int declined) noexcept;

// Whether perform() would choose a tree for equal blocks of that length.
bool chooses_tree(Kind kind, int ranks, std::size_t bytes);

// Whether perform() would choose shared memory for a team with a segment.
bool prefers_segment(const Call& call);

// Whether the settings ask for shared memory by name.
bool segment_demanded();

// Throws if TERN_COLL_ALGORITHM is malformed.
void check_settings();

}  // namespace tern::coll
