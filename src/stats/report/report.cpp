#include "stats/report/report.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tern::stats {

void Report::add(Record record) {
  if (ranks.empty()) {
    job = record.job;
    size = record.job_size;
    spawned = record.spawned;
    program = record.program;
  }
  for (const Flow& flow : record.flows) {
    if (flow.direction.counts_for_job) traffic[flow.route] += flow.total;
  }
  for (const Share& share : std::exchange(record.shares, {})) {
    const Flow& flow = record.flows.at(share.flow);
    Pair pair{{share.peer_job, share.peer_rank}, {job, record.rank}, flow.route.carrier};
    if (flow.direction.sent) std::swap(pair.from, pair.to);
    pairs[pair] += share.volume;
  }
  for (const auto& [name, total] : record.communicators) communicators[name] += total;

  // A host's ranks read one monotonic clock, and one offset keeps their events exactly in order.
  // Two hosts may have the same name, but hardly the same time of booting too.
  const Nanoseconds offset =
      wall_offsets_.try_emplace(record.host, record.wall_offset).first->second;
  if (std::abs(offset - record.wall_offset) < 100 * kMillisecond) record.wall_offset = offset;
  ranks.push_back(std::move(record));
}

Nanoseconds Report::start() const noexcept {
  Nanoseconds first = kNever;
  for (const Record& rank : ranks) first = std::min(first, rank.started + rank.wall_offset);
  return first;
}

double Report::seconds() const noexcept {
  Nanoseconds last = 0;
  for (const Record& rank : ranks) last = std::max(last, rank.ended + rank.wall_offset);
  return static_cast<double>(last - start()) / kSecond;
}

}  // namespace tern::stats
