// What a communicator's collectives keep between calls. It is made at the first.
#pragma once

#include "coll/core/grouping.hpp"
#include "coll/core/team.hpp"
#include "coll/execution/series.hpp"
#include "coll/shared/segment.hpp"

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

  // The local group, without shared memory.
  [[nodiscard]] Team team(Steps& steps) const noexcept;
  // The same for a blocking collective of an intracommunicator, with a segment once it has earned
  // one. Collective.
  Team blocking_team(Comm& comm, Steps& steps, Kind kind);

  // Not null if the whole communicator is one group and has a segment.
  [[nodiscard]] CollectiveSegment* whole_segment() const noexcept { return whole_segment_; }

  Executor::OutstandingList transfers;  // of the blocking collective in progress

 private:
  void open_segment(Comm& comm, Steps& steps);

  CollectiveSegment* whole_segment_ = nullptr;
  std::unique_ptr<CollectiveSegment> segment_;  // of this process's group
  Grouping grouping_;
  int rank_;
  int size_;
  int calls_until_segment_;
};

}  // namespace tern::coll
