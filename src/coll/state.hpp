// What a communicator's collectives keep between calls. It is made at the first.
#pragma once

#include <map>
#include <set>

#include "coll/executor.hpp"
#include "coll/grouping.hpp"
#include "coll/runner.hpp"
#include "coll/shared/board.hpp"
#include "coll/team.hpp"

namespace tern::coll {

class Schedule;

// Throws for the result of an MPI_Comm_idup that has not completed.
void check_finished(const Comm& comm);

class State final : public CommPart, ch3::CollectiveSeries {
 public:
  static State& of(Comm& comm) {
    if (!comm.collectives) [[unlikely]] {
      comm.collectives = std::make_unique<State>(comm);
    }
    return static_cast<State&>(*comm.collectives);
  }

  explicit State(const Comm& comm);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() override { comm_.set_series(nullptr); }

  // A blocking collective, for as long as this lasts.
  class Turn {
   public:
    Turn(State& state, const Call& call) noexcept : state_(state) {
      ++state.blocking_calls;
      state.current_ = &call;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { state_.current_ = nullptr; }

   private:
    State& state_;
  };

  // Of the blocking collective in progress: its tag, the ranks that will do no more for it,
  // and the error of any transfer that was given up for that reason.
  [[nodiscard]] int tag() const noexcept { return signature_of(comm_, *current_, blocking_calls); }
  [[nodiscard]] bool is_lost(int rank) const noexcept {
    return lost_in_ == blocking_calls && lost_.contains(rank);
  }
  [[nodiscard]] int error_of_lost(int rank) const noexcept;
  int take_missed() noexcept { return std::exchange(missed_, MPI_SUCCESS); }

  // The local group, without shared memory.
  [[nodiscard]] Team team(Steps& steps) const noexcept;
  // The same for a blocking collective of an intracommunicator, with a board once it has earned
  // one. Collective.
  Team blocking_team(Comm& comm, Runner& steps, Kind kind);

  // Not null if the whole communicator is one group and has a board.
  [[nodiscard]] Board* whole_board() const noexcept { return whole_board_; }

  std::uint32_t blocking_calls = 0;  // so that a report can tell who has not reached one
  std::uint32_t nonblocking_calls = 0;
  std::uint64_t persistent_calls = 0;
  std::set<int> leased_tags;      // of this process's persistent collectives
  Executor::Transfers transfers;  // of the blocking collective in progress

 private:
  void open_board(Comm& comm, Runner& steps);
  // A blocking call's id is its number, less the top bit. That of any other is its tag.
  [[nodiscard]] int blocking_id() const noexcept {
    return static_cast<int>(blocking_calls % (1U << 31));
  }
  [[nodiscard]] Schedule* running(int tag) const noexcept;
  [[nodiscard]] std::optional<int> call_with(std::optional<int> tag) const noexcept override;
  [[nodiscard]] std::optional<ch3::Part> part_in(int call) const noexcept override;
  void lose(int call, int rank, const ch3::Part& theirs, bool missed) noexcept override;

  const Comm& comm_;
  const Call* current_ = nullptr;
  int missed_ = MPI_SUCCESS;
  std::uint32_t lost_in_ = 0;      // the call that `lost_` is about
  std::map<int, ch3::Part> lost_;  // by rank
  Board* whole_board_ = nullptr;
  std::unique_ptr<Board> board_;  // of this process's group
  Grouping grouping_;
  int rank_;
  int size_;
  int calls_until_board_;
};

}  // namespace tern::coll
