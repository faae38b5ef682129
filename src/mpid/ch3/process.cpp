#include "mpid/ch3/process.hpp"

#include "mpid/ch3/instance.hpp"
#include "mpid/ch3/progress/wait.hpp"

namespace tern::ch3 {

Job& own_job() noexcept { return device().jobs.own(); }

int own_job_size() noexcept { return device().job.size; }

Process self() noexcept { return {&own_job(), device().job.rank}; }

Ref<Job> job_named(std::uint64_t id) { return device().jobs.named(id); }

Node node_of(Process process) {
  if (process.job->is_own()) return {process.job->id(), device().placement.node_of(process.rank)};
  const BusinessCard* const card = device().first.vc_of(process).card.get();
  if (card == nullptr) fail(MPI_ERR_INTERN, "a process of another job was never introduced");
  return {process.job->id(), card->node};
}

Locality locality_of(Process process) {
  const auto& word = device().segment.state(device().placement.host_rank_of(process.rank)).locality;
  const auto is_known = [&] { return word != 0; };
  // Nobody rings for it.
  while (!is_known()) await(device(), is_known, kNoExplanation, now() + kMillisecond);
  return Locality::unpacked(word);
}

void watch(Process process) { device().connect(device().first.vc_of(process)); }

}  // namespace tern::ch3
