// What a communicator's collectives keep between calls. It is made at the first.
#pragma once

#include "coll/core/grouping.hpp"
#include "coll/core/team.hpp"
#include "coll/execution/series.hpp"
#include "coll/lanes.hpp"

namespace tern::coll {

// Throws for the result of an MPI_Comm_idup that has not completed.
void check_finished(const Comm& comm);

class State final : public CommPart, public Series {
 public:
  static State& of(Comm& comm) {
    if (!comm.collectives) [[unlikely]] {
      comm.collectives = std::make_unique<State>(comm);
    }
    return static_cast<State&>(*comm.collectives);
  }

  explicit State(Comm& comm);
  ~State() override { Steps::release_spare_memory(); }

  // The local group. Only an intracommunicator's may be given a lane.
  [[nodiscard]] Team team(Steps& steps, Lane* lane = nullptr) const noexcept;

  // Of the blocking lane, if the whole communicator is one group.
  [[nodiscard]] CollectiveSegment* whole_segment() const noexcept {
    return hierarchy_.one_group ? blocking_lane.segment() : nullptr;
  }

  BlockingLane blocking_lane;
  QueuedLane nonblocking_lane;
  Executor::OutstandingList transfers;  // of the blocking collective in progress

 private:
  Hierarchy hierarchy_;
  int rank_;
  int size_;
};

}  // namespace tern::coll
