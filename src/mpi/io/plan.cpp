#include "mpi/io/plan.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace tern::io {
namespace {

// Runs this long gain nothing from being joined: in one host's page cache, and otherwise.
constexpr double kLongRunOnOneHost = 32 << 10;
constexpr double kLongRunAcrossHosts = 1 << 20;
// Where the data is a smaller part of its range than one in this, most rounds would be empty.
constexpr double kSparsest = 256;
// A process sends an order for every block that its range meets, even one that holds none of its
// data. Unbounded, those would grow with the square of the number of processes.
constexpr double kMostOrdersPerRun = 1024;

Count blocks_in(Range range, Count block) noexcept {
  return (range.end - 1) / block - range.begin / block + 1;
}

bool interleave(std::vector<Range> ranges) {
  std::sort(ranges.begin(), ranges.end(),
            [](const Range& a, const Range& b) { return a.begin < b.begin; });
  return std::adjacent_find(ranges.begin(), ranges.end(), [](const Range& a, const Range& b) {
           return a.meets(b);
         }) != ranges.end();
}

}  // namespace

Error mixed_directions() {
  return {MPI_ERR_NOT_SAME, "some ranks read while others write; all must make the same call"};
}

std::optional<Plan> Plan::make(std::span<const Footprint> footprints, const Hints& hints,
                               bool one_host) {
  const Direction direction = footprints.front().direction;
  std::vector<Range> ranges;
  Range whole{kDataLimit, 0};
  double bytes = 0;
  double runs = 0;
  double orders = 0;
  std::uint64_t edges = hints.block;
  bool orderly = true;
  bool holes = false;
  for (const Footprint& each : footprints) {
    if (each.direction != direction) throw mixed_directions();
    if (each.bytes == 0) continue;
    ranges.push_back(each.range);
    whole = {std::min(whole.begin, each.range.begin), std::max(whole.end, each.range.end)};
    bytes += static_cast<double>(each.bytes);
    runs += static_cast<double>(each.runs);
    orders += static_cast<double>(blocks_in(each.range, hints.block));
    edges |= each.edges;
    orderly = orderly && each.orderly != 0;
    holes = holes || each.bytes < each.range.length();
  }
  if (hints.buffering == 0 || !holes || !orderly ||
      bytes >= runs * (one_host ? kLongRunOnOneHost : kLongRunAcrossHosts) ||
      bytes * kSparsest < static_cast<double>(whole.length()) ||
      orders > runs * kMostOrdersPerRun || !interleave(std::move(ranges))) {
    return std::nullopt;
  }
  const auto ranks = static_cast<int>(footprints.size());
  const Count blocks = blocks_in(whole, hints.block);
  const auto aggregators = static_cast<int>(std::min(Count{hints.aggregators(ranks)}, blocks));
  return Plan{whole,       hints.block, (blocks - 1) / aggregators + 1,
              aggregators, ranks,       std::countr_zero(edges)};
}

Range Plan::block_of(Count round, int aggregator) const noexcept {
  const Offset start = (range.begin / block + round * aggregators + aggregator) * block;
  return {std::clamp(start, range.begin, range.end), std::min(start + block, range.end)};
}

}  // namespace tern::io
