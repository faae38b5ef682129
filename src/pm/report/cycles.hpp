// Finding the ranks that wait for each other. Waits share their demands, so a whole job that waits
// on one communicator costs time and memory in proportion to its size, and not to its square.
#pragma once

#include <set>

#include "pm/report/wording.hpp"

namespace tern::pm {

// It is met when all the ranks, or any one, can go on. A null rank is one of which nothing is
// known.
struct Demand {
  std::set<const RankPicture*> ranks;
  bool any_will_do = false;
};

// One thread's.
struct Wait {
  std::vector<std::size_t> demands;  // places in the graph's list
  bool any_will_do = false;
};

struct WaitGraph {
  std::vector<Demand> demands;
  // A rank can go on if it is not listed, or if one of its waits can end.
  std::map<const RankPicture*, std::vector<Wait>> waits;
};

// Cycles among the ranks that cannot go on. They share no rank, and each begins with its lowest.
std::vector<Ranks> find_cycles(WaitGraph graph);

}  // namespace tern::pm
