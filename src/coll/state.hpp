// What a communicator's collectives keep between calls. It is made at the first.
#pragma once

#include <set>

#include "coll/executor.hpp"
#include "coll/grouping.hpp"
#include "coll/shared/board.hpp"
#include "coll/team.hpp"

namespace tern::coll {

// Throws for the result of an MPI_Comm_idup that has not completed.
void check_finished(const Comm& comm);

class State final : public CommPart {
 public:
  static State& of(Comm& comm) {
    if (!comm.collectives) [[unlikely]] {
      comm.collectives = std::make_unique<State>(comm);
    }
    return static_cast<State&>(*comm.collectives);
  }

  explicit State(const Comm& comm);

  // The local group, without shared memory.
  [[nodiscard]] Team team(Steps& steps) const noexcept;
  // The same for a blocking collective of an intracommunicator, with a board once it has earned
  // one. Collective.
  Team blocking_team(Comm& comm, Steps& steps, Kind kind);

  // Not null if the whole communicator is one group and has a board.
  [[nodiscard]] Board* whole_board() const noexcept { return whole_board_; }

  std::uint32_t blocking_calls = 0;  // so that a report can tell who has not reached one
  std::uint32_t nonblocking_calls = 0;
  std::uint64_t persistent_calls = 0;
  std::set<int> leased_tags;      // of this process's persistent collectives
  Executor::Transfers transfers;  // of the blocking collective in progress

 private:
  void open_board(Comm& comm, Steps& steps);

  Board* whole_board_ = nullptr;
  std::unique_ptr<Board> board_;  // of this process's group
  Grouping grouping_;
  int rank_;
  int size_;
  int calls_until_board_;
};

}  // namespace tern::coll
