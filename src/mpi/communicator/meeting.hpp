// Exchanges among processes that have no communicator of their own to talk in.
//
// They all go through the bootstrap context, under a tag that is a hash of who meets and why. So
// only the members take part, and meetings that differ in either may overlap.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "comm/comm.hpp"
#include "mpi/communicator/draft.hpp"

namespace tern::mpi {

class Meeting {
 public:
  // This process must be a member. Every member gives the same rank map and occasion.
  Meeting(const Ref<ch3::RankMap>& members, std::string_view occasion);

  // Makes the draft an intracommunicator of the members.
  Ref<Comm> found(Draft& draft);

  // For a meeting of two: gives the other's text in return for this one's.
  std::string trade(std::string_view text);

 private:
  std::vector<std::uint64_t> share(std::uint64_t number);

  Ref<Comm> room_;
  std::uint64_t digest_;
};

}  // namespace tern::mpi
