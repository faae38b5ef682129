#include "mpid/job/rank_map.hpp"

#include <tern/mpi_defs.h>

#include <algorithm>
#include <numeric>

namespace tern::ch3 {
namespace {

bool is_stride(std::span<const Process> members, int stride) {
  for (std::size_t rank = 1; rank < members.size(); ++rank) {
    if (members[rank] != Process{members[0].job, members[rank - 1].rank + stride}) return false;
  }
  return true;
}

bool comes_before(Process one, Process other) {
  return one.job != other.job ? one.job->id() < other.job->id() : one.rank < other.rank;
}

}  // namespace

RankMap::RankMap(Job& job, int first, int count, int stride)
    : jobs_{&job}, size_(count), first_(first), stride_(count > 1 ? stride : 1) {}

RankMap::RankMap(std::span<const Process> members) : size_(static_cast<int>(members.size())) {
  for (const Process& member : members) {
    const auto is_its_job = [&](const Ref<Job>& job) { return job.get() == member.job; };
    if (std::none_of(jobs_.rbegin(), jobs_.rend(), is_its_job)) jobs_.emplace_back(member.job);
  }
  if (size_ > 0) first_ = members[0].rank;
  if (size_ > 1) stride_ = members[1].rank - first_;
  if (stride_ == 0 || !is_stride(members, stride_)) table_.assign(members.begin(), members.end());
}

int RankMap::rank_of(Process process) const {
  if (table_.empty()) {
    if (size_ == 0 || process.job != jobs_[0].get()) return MPI_UNDEFINED;
    const int distance = process.rank - first_;
    const int rank = distance / stride_;
    return distance % stride_ == 0 && rank >= 0 && rank < size_ ? rank : MPI_UNDEFINED;
  }
  if (ranks_by_process_.empty()) {
    ranks_by_process_.resize(size_);
    std::iota(ranks_by_process_.begin(), ranks_by_process_.end(), 0);
    std::sort(ranks_by_process_.begin(), ranks_by_process_.end(),
              [&](int one, int other) { return comes_before(table_[one], table_[other]); });
  }
  const auto found =
      std::partition_point(ranks_by_process_.begin(), ranks_by_process_.end(),
                           [&](int rank) { return comes_before(table_[rank], process); });
  return found != ranks_by_process_.end() && table_[*found] == process ? *found : MPI_UNDEFINED;
}

bool RankMap::within_own_job() const noexcept {
  return jobs_.empty() || (jobs_.size() == 1 && jobs_[0]->is_own());
}

std::optional<int> RankMap::first_of_own_run() const noexcept {
  return table_.empty() && stride_ == 1 && within_own_job() ? std::optional(first_) : std::nullopt;
}

}  // namespace tern::ch3
