// An immutable ordered set of processes: a stride through one job, or a table.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mpid/job/job.hpp"

namespace tern::ch3 {

class RankMap : public Counted {
 public:
  RankMap(Job& job, int first, int count, int stride);
  // Stored as a stride where it is one.
  explicit RankMap(std::span<const Process> members);

  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] Process at(int rank) const noexcept {
    return table_.empty() ? Process{jobs_[0].get(), first_ + rank * stride_} : table_[rank];
  }
  // MPI_UNDEFINED if it is no member. Takes logarithmic time at most, after the first call.
  [[nodiscard]] int rank_of(Process process) const;
  [[nodiscard]] std::span<const Ref<Job>> jobs() const noexcept { return jobs_; }
  // Whether every member was launched with this process.
  [[nodiscard]] bool within_own_job() const noexcept;
  // The first member's rank in this job, if they are consecutive ranks of it.
  [[nodiscard]] std::optional<int> first_of_own_run() const noexcept;

 private:
  std::vector<Ref<Job>> jobs_;
  int size_ = 0;
  int first_ = 0;
  int stride_ = 1;
  std::vector<Process> table_;
  mutable std::vector<int> ranks_by_process_;
};

}  // namespace tern::ch3
