// Telling that ranks are not in the same collective, and saying how they differ.
//
// The tag of a blocking one's messages is a signature: the kind of call, its root, and its number
// on the communicator. Any such tag matches any other, so checking costs a receive one comparison.
#pragma once

#include "coll/core/call.hpp"
#include "mpid/ch3/core/series.hpp"

namespace tern::coll {

// A signed tag. `number` counts the communicator's blocking collectives.
int signature_of(const Comm& comm, const Call& call, std::uint32_t number) noexcept;

// For a call whose MPI_IN_PLACE has been resolved.
ch3::Part part_of(const Comm& comm, const Call& call, std::uint32_t number = 0) noexcept;

// Each pair of ranks of an alltoallv agrees only on the two blocks between them. This is the length
// of a part, as told to that peer.
std::uint64_t pair_length(const Comm& comm, int peer, const Call& call) noexcept;

// Each gives an error code about that rank.
[[gnu::cold]] int length_mismatch(int rank, std::size_t theirs, std::size_t ours) noexcept;
[[gnu::cold]] int kind_mismatch(int rank, Kind theirs, Kind ours) noexcept;
[[gnu::cold]] int root_mismatch(int rank, int theirs, int ours) noexcept;
[[gnu::cold]] int tag_mismatch(int rank, int theirs, int ours) noexcept;
[[gnu::cold]] int part_mismatch(int rank, const ch3::Part& theirs, const ch3::Part& ours) noexcept;

// For a communicator whose collectives are over: an error code if one left a message unreceived.
int unreceived_part(const Comm& comm) noexcept;

}  // namespace tern::coll
