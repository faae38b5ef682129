#include "pmi/survey.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "pmi/process_mapping.hpp"
#include "util/bytes.hpp"

namespace tern::pmi {
namespace {

// A fence involves the whole job, and so is worth many gets.
constexpr std::int64_t kBranches = 64;

std::vector<int> numbers_of(const std::vector<Survey::Run>& runs, int size) {
  std::unordered_map<std::uint64_t, int> known;
  std::vector<int> numbers;
  numbers.reserve(size);
  for (const auto& [answer, ranks] : runs) {
    numbers.insert(numbers.end(), ranks, known.try_emplace(answer, known.size()).first->second);
  }
  return numbers;
}

}  // namespace

void Survey::publish(const std::vector<Run>& runs, std::int64_t span) const {
  ByteWriter writer;
  for (const Run& run : runs) {
    writer.put(run.answer);
    writer.put(run.ranks);
  }
  launcher_.publish(fmt::format("{}.{}", topic_, span), writer.bytes());
}

void Survey::append(std::vector<Run>& runs, std::int64_t rank, std::int64_t span) const {
  const std::string bytes =
      launcher_.fetch(static_cast<int>(rank), fmt::format("{}.{}", topic_, span));
  for (ByteReader reader(bytes); !reader.finished();) {
    const auto answer = reader.get<std::uint64_t>();
    if (runs.empty() || runs.back().answer != answer) runs.push_back({answer, 0});
    runs.back().ranks += reader.get<std::uint32_t>();
  }
}

void Survey::answer(std::uint64_t own) const { publish({{own, 1}}, 1); }

std::uint64_t Survey::answer_of(int rank) const {
  std::vector<Run> runs;
  append(runs, rank, 1);
  return runs.at(0).answer;
}

std::vector<Survey::Run> Survey::gather() const {
  const JobFacts& job = launcher_.job();
  std::vector<Run> runs;
  if (job.rank % kBranches == 0) append(runs, job.rank, 1);
  for (std::int64_t span = 1; span < job.size; span *= kBranches) {
    const bool leads = job.rank % (span * kBranches) == 0;
    if (span > 1) {
      if (!leads && !runs.empty()) publish(std::exchange(runs, {}), span);
      launcher_.exchange();
    }
    const std::int64_t end = std::min<std::int64_t>(job.rank + span * kBranches, job.size);
    for (std::int64_t rank = job.rank + span; leads && rank < end; rank += span) {
      append(runs, rank, span);
    }
  }
  return runs;
}

std::vector<int> Survey::share_numbers(const std::vector<Run>& runs) const {
  const JobFacts& job = launcher_.job();
  const std::string key = fmt::format("{}.all", topic_);
  if (job.rank == 0) launcher_.publish(key, write_process_mapping(numbers_of(runs, job.size)));
  launcher_.exchange();
  return read_process_mapping(launcher_.fetch(0, key), job.size);
}

}  // namespace tern::pmi
