// Finding the ranks that wait for each other.
#pragma once

#include "pm/report/wording.hpp"

namespace tern::pm {

// It is met when all the ranks, or any one, can go on. A null rank is one of which nothing is
// known.
struct Demand {
  Ranks ranks;
  bool any_will_do = false;
};

// One thread's.
struct Wait {
  std::vector<Demand> demands;
  bool any_will_do = false;
};

// A rank can go on if it is not listed, or if one of its waits can end.
using WaitGraph = std::map<const RankPicture*, std::vector<Wait>>;

// Cycles among the ranks that cannot go on. They share no rank, and each begins with its lowest.
std::vector<Ranks> find_cycles(WaitGraph graph);

}  // namespace tern::pm
