#include "coll/selection.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <string>
#include <string_view>

#include "coll/algorithms/algorithms.hpp"
#include "coll/algorithms/hierarchical.hpp"
#include "coll/algorithms/varying.hpp"
#include "coll/core/grouping.hpp"
#include "coll/shared/collectives.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"

namespace tern::coll {

namespace {

enum Trait : unsigned {
  kOneGroup = 1U << 0,
  kSegment = 1U << 1,   // shared memory can carry this call
  kLevels = 1U << 2,    // there are groups, and the operation allows reducing by group
  kCommutes = 1U << 3,  // or there is no operation
  kEven = 1U << 4,      // no rank's block is more than twice the mean
  kOneGpu = 1U << 5,    // which changes process slowly, so one rank had better run every kernel
  kInOrder = 1U << 6,   // there are groups, and they are runs of ranks
  kLight = 1U << 7,     // a leader has room for all its group's blocks of an all-to-all
  kNever = 1U << 8,     // which no call has
};

struct Facts {
  unsigned traits;
  int ranks;
  std::size_t bytes;  // of one block, or of the whole vector of a reduction
};

struct Row {
  std::string_view name;
  Algorithm* algorithm;
  unsigned needs = 0;  // to be correct
  // When it is chosen unasked:
  unsigned wants = 0;
  int most_ranks = INT_MAX;
  std::size_t most_bytes = SIZE_MAX;
};

void on_segment(const Team& team, const Call& call) { team.shared->carry(team, call); }

template <Hierarchical& kAlgorithm>
void by_levels(const Team& team, const Call& call) {
  kAlgorithm(team, call, perform);
}

constexpr int kAny = INT_MAX;
constexpr std::size_t kKiB = 1024;
constexpr int kFew = Grouping::kLargestGroup;
constexpr std::size_t kMostOnLeader = 64 * kKiB * kKiB;

// The first row that fits is taken, and each collective's last row fits every call. Within one
// group, the rows for a reduction all associate as shared memory does, so that the bits of a
// result do not depend on whether the group has a segment.
// clang-format off
//  name            algorithm                           needs      wants      ranks bytes
constexpr Row kBarrier[] = {
    {"shared",       on_segment,                        kSegment},
    {"hierarchical", by_levels<barrier_hierarchical>,   kLevels},
    {"tree",         barrier_tree,                      0,         kNever},
    {"doubling",     barrier_doubling}};
constexpr Row kBcast[] = {
    {"shared",       on_segment,                        kSegment},
    {"hierarchical", by_levels<bcast_hierarchical>,     kLevels},
    {"direct",       bcast_direct,                      0,         kOneGroup, 4},
    {"tree",         bcast_tree,                        0,         kOneGroup},
    {"tree",         bcast_tree,                        0,         0,         3},
    {"tree",         bcast_tree,                        0,         0,         kAny, 128 * kKiB},
    {"ring",         bcast_ring,                        0,         kNever},
    {"halving",      bcast_halving}};
constexpr Row kReduce[] = {
    {"shared",       on_segment,                        kSegment},
    {"hierarchical", by_levels<reduce_hierarchical>,    kLevels},
    {"direct",       reduce_direct,                     0,         0,         2},
    {"direct",       reduce_direct,                     0,         kOneGroup, kAny, 32 * kKiB},
    {"slices",       reduce_slices,                     0,         kOneGroup},
    {"tree",         reduce_tree,                       0,         0,         kAny, 64 * kKiB},
    {"halving",      reduce_halving,                    kCommutes},
    {"tree",         reduce_tree}};
constexpr Row kAllreduce[] = {
    {"shared",       on_segment,                        kSegment},
    {"hierarchical", by_levels<allreduce_hierarchical>, kLevels},
    {"direct",       allreduce_direct,                  0,         kOneGpu,   8,    32 * kKiB * kKiB},
    {"doubling",     allreduce_doubling,                0,         0,         2,    64 * kKiB},
    {"direct",       allreduce_direct,                  0,         kOneGroup, kAny, 32 * kKiB},
    {"slices",       allreduce_slices,                  0,         kOneGroup},
    {"doubling",     allreduce_doubling,                0,         0,         kAny, 32 * kKiB},
    {"tree",         allreduce_tree,                    0,         kNever},
    {"ring",         allreduce_ring,                    kCommutes, kNever},
    {"halving",      allreduce_halving,                 kCommutes},
    {"slices",       allreduce_slices,                  0,         0,         256},
    {"doubling",     allreduce_doubling}};
constexpr Row kAllgather[] = {
    {"shared",       on_segment,                        kSegment},
    {"hierarchical", by_levels<allgather_hierarchical>, kLevels},
    {"direct",       allgather_direct,                  0,         kOneGroup},
    {"ring",         allgather_ring,                    0,         kNever},
    {"doubling",     allgather_doubling}};
constexpr Row kAlltoall[] = {
    {"shared",       on_segment,                        kSegment},
    {"hierarchical", by_levels<alltoall_hierarchical>,  kLevels,   kLight,    kAny, kKiB / 2},
    {"direct",       alltoall_direct,                   0,         kOneGroup},
    {"direct",       alltoall_direct,                   0,         0,         4},
    {"doubling",     alltoall_doubling,                 0,         0,         kAny, kKiB / 2},
    {"direct",       alltoall_direct}};
constexpr Row kAlltoallv[] = {
    {"direct",       alltoall_direct,                   0,         0,         128},
    {"doubling",     by_levels<alltoallv_doubling>}};
constexpr Row kGather[] = {
    {"direct",       gather_direct,                     0,         0,         kFew},
    {"hierarchical", by_levels<gather_hierarchical>,    kLevels,   0,         kAny, 8 * kKiB},
    {"tree",         gather_tree,                       0,         0,         kAny, 8 * kKiB},
    {"direct",       gather_direct}};
constexpr Row kGatherv[] = {
    {"direct",       gather_direct,                     0,         0,         128},
    {"tree",         gatherv_tree}};
constexpr Row kScatter[] = {
    {"direct",       scatter_direct,                    0,         0,         kFew},
    {"hierarchical", by_levels<scatter_hierarchical>,   kLevels,   0,         kAny, 8 * kKiB},
    {"tree",         scatter_tree,                      0,         0,         kAny, 8 * kKiB},
    {"direct",       scatter_direct}};
constexpr Row kScatterv[] = {
    {"direct",       scatter_direct,                    0,         0,         128},
    {"tree",         scatterv_tree}};
constexpr Row kReduceScatter[] = {
    {"hierarchical", by_levels<reduce_scatter_hierarchical>, kInOrder},
    {"slices",       reduce_scatter_slices,             0,         kOneGroup},
    {"ring",         reduce_scatter_ring,               kCommutes, kNever},
    {"halving",      reduce_scatter_halving,            kCommutes},
    {"tree",         reduce_scatter_tree,               0,         0,         kAny, 64 * kKiB},
    {"slices",       reduce_scatter_slices,             0,         kEven,     256},
    {"tree",         reduce_scatter_tree}};
constexpr Row kScan[] = {
    {"doubling",     scan_doubling}};
constexpr Row kExscan[] = {
    {"doubling",     exscan_doubling}};
// clang-format on

struct Collective {
  std::string_view name;
  std::span<const Row> rows;
};

// By Kind. A neighbourhood collective has nothing to choose.
constexpr Collective kTable[] = {
    {"barrier", kBarrier},
    {"bcast", kBcast},
    {"reduce", kReduce},
    {"allreduce", kAllreduce},
    {"allgather", kAllgather},
    {"alltoall", kAlltoall},
    {"allgatherv", std::span(kAllgather).subspan(1)},
    {"alltoallv", kAlltoallv},
    {"gather", kGather},
    {"gatherv", kGatherv},
    {"scatter", kScatter},
    {"scatterv", kScatterv},
    {"reduce_scatter", kReduceScatter},
    {"scan", kScan},
    {"exscan", kExscan},
};
static_assert(std::size(kTable) == kKinds - 1);

using Forced = std::array<const Row*, std::size(kTable)>;

// Adds a name to a list for a message, unless it is there.
void mention(std::string& list, std::string_view name) {
  const std::string entry = fmt::format(" {},", name);
  if (list.find(entry) == std::string::npos) list += entry;
}

// An entry is "algorithm" or "collective=algorithm".
void force(Forced& forced, std::string_view entry) {
  const std::size_t equals = entry.find('=');
  const std::string_view wanted = entry.substr(equals + 1);
  std::string collectives;
  std::string algorithms;
  bool found = false;
  for (std::size_t kind = 0; kind < forced.size(); ++kind) {
    mention(collectives, kTable[kind].name);
    if (equals != std::string_view::npos && entry.substr(0, equals) != kTable[kind].name) continue;
    for (const Row& row : kTable[kind].rows) {
      mention(algorithms, row.name);
      if (row.name != wanted) continue;
      forced[kind] = &row;
      found = true;
    }
  }
  if (found) return;
  std::string& accepted = algorithms.empty() ? collectives : algorithms;
  accepted.pop_back();
  fail(MPI_ERR_OTHER, "TERN_COLL_ALGORITHM has \"{}\", but the {} must be one of{}", entry,
       algorithms.empty() ? "collective" : "algorithm", accepted);
}

[[gnu::noinline]] Forced read_setting() {
  Forced forced{};
  std::string text = lower_case(settings().coll_algorithm);
  std::erase_if(text, [](char letter) { return trimmed({&letter, 1}).empty(); });
  for (const std::string_view entry : split(text, ',')) {
    if (!entry.empty() && entry != "auto") force(forced, entry);
  }
  return forced;
}

const Forced& forced_rows() {
  static const Forced forced = read_setting();
  return forced;
}

const Row& choose(Kind kind, const Facts& facts) {
  const auto index = static_cast<std::size_t>(kind);
  const Row* forced = forced_rows()[index];
  if (forced != nullptr && (forced->needs & ~facts.traits) == 0) return *forced;
  const Row* row = kTable[index].rows.data();
  while (((row->needs | row->wants) & ~facts.traits) != 0 || facts.ranks > row->most_ranks ||
         facts.bytes > row->most_bytes) {
    ++row;
  }
  return *row;
}

// Bytes and never elements, since ranks may describe the same data by different types.
std::size_t bytes_of(const Call& call) noexcept {
  switch (call.kind) {
    case Kind::gather:
    case Kind::reduce_scatter:
      return call.send.bytes();
    default:
      return call.receive.bytes();
  }
}

// A slice needs room for its length from every rank.
bool is_even(const Call& call, int ranks) noexcept {
  if (call.receive.varying == nullptr || call.kind != Kind::reduce_scatter) return true;
  Count longest = 0;
  for (int rank = 0; rank < ranks; ++rank) longest = std::max(longest, call.receive.count_at(rank));
  return longest * ranks <= 2 * total_count(call.receive, ranks);
}

Facts facts_of(const Team& team, const Call& call) noexcept {
  const bool commutes = call.op == nullptr || call.op->commutative;
  unsigned traits = 0;
  if (commutes) traits |= kCommutes;
  if (is_even(call, team.size)) traits |= kEven;
  const std::size_t bytes = bytes_of(call);
  if (team.one_group && team.size > 1 && team.shared != nullptr && fits_segment(call))
    traits |= kSegment;
  if (team.one_gpu) traits |= kOneGpu;
  // The rows for one group associate as a segment does, so few ranks can use them anywhere.
  const bool ignores_placement = call.op != nullptr && settings().coll_reproducible;
  if (ignores_placement ? team.size <= kFew : team.one_group) traits |= kOneGroup;
  if (team.levels != nullptr && !ignores_placement) {
    if (commutes || team.levels->in_rank_order()) traits |= kLevels;
    if (team.levels->in_rank_order()) traits |= kInOrder;
    if (bytes <= kMostOnLeader / team.size / team.levels->largest()) traits |= kLight;
  }
  return {traits, team.size, bytes};
}

}  // namespace

void perform(const Team& team, const Call& call) {
  choose(call.kind, facts_of(team, call)).algorithm(team, call);
  team.await();
}

Team by_messages(Team team, int declined) noexcept {
  team.shared = nullptr;
  team.one_gpu = declined == shared::kDeclinedOnOneGpu;
  return team;
}

bool chooses_tree(Kind kind, int ranks, std::size_t bytes) {
  return (kind == Kind::gather || kind == Kind::scatter) &&
         choose(kind, {kCommutes, ranks, bytes}).name == "tree";
}

bool prefers_segment(const Call& call) {
  if (!fits_segment(call)) return false;
  // Where there is a "shared" row it is the first, and has no limits.
  const Row* forced = forced_rows()[static_cast<std::size_t>(call.kind)];
  return forced == nullptr || forced->algorithm == on_segment;
}

void check_settings() { forced_rows(); }

bool segment_demanded() {
  return std::any_of(forced_rows().begin(), forced_rows().end(),
                     [](const Row* row) { return row != nullptr && row->algorithm == on_segment; });
}

}  // namespace tern::coll
