// The sequence of a communicator's collectives: which one this process is in, and which ranks will
// do no more for it. It answers the device, which compares the calls of ranks that wait long.
#pragma once

#include <map>

#include "coll/execution/schedule.hpp"

namespace tern::coll {

class Series : ch3::CollectiveSeries {
 public:
  explicit Series(Comm& comm) noexcept : comm_(comm) { comm.set_series(this); }
  Series(const Series&) = delete;
  Series& operator=(const Series&) = delete;

  // A blocking collective, for as long as this lasts.
  class Turn {
   public:
    Turn(Series& series, const Call& call) noexcept : series_(series) {
      ++series.blocking_calls;
      series.current_ = &call;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { series_.current_ = nullptr; }

   private:
    Series& series_;
  };

  // Of the blocking collective in progress: its tag, and the ranks that will do no more for it.
  [[nodiscard]] int tag() const noexcept { return signature_of(comm_, *current_, blocking_calls); }
  [[nodiscard]] bool is_lost(int rank) const noexcept {
    return lost_in_ == blocking_calls && lost_.contains(rank);
  }
  [[nodiscard]] int error_of_lost(int rank) const noexcept;
  // Before its first transfer. They get the error of any that is given up for that reason.
  void report_to(Steps& steps) noexcept { steps_ = &steps; }

  [[nodiscard]] static int error_of_lost(const Schedule& schedule, int rank) noexcept;

  // The persistent collective with that tag, until its request is freed.
  [[nodiscard]] Schedule* persistent(int tag) const noexcept;

  std::uint32_t blocking_calls = 0;  // so that a report can tell who has not reached one
  std::uint32_t nonblocking_calls = 0;
  std::uint64_t persistent_calls = 0;
  mutable List<Schedule, Schedule> schedules;  // all that exist

 protected:
  ~Series() { comm_.set_series(nullptr); }

 private:
  // A blocking call's id is its number. That of any other is negative: its tag, and how often it
  // has been started.
  [[nodiscard]] Schedule* running(CallId call) const noexcept;
  [[nodiscard]] bool has_begun(CallId call) const noexcept;
  [[nodiscard]] ch3::Part blocking_part_with(int peer) const noexcept;
  [[nodiscard]] std::optional<CallId> call_with(std::optional<int> tag) const noexcept override;
  [[nodiscard]] std::optional<ch3::Part> part_in(CallId call, int peer) const noexcept override;
  void lose(CallId call, int rank, const ch3::Part& theirs, bool missed) noexcept override;

  Comm& comm_;
  const Call* current_ = nullptr;
  Steps* steps_ = nullptr;
  std::uint32_t lost_in_ = 0;      // the call that `lost_` is about
  std::map<int, ch3::Part> lost_;  // by rank
};

}  // namespace tern::coll
