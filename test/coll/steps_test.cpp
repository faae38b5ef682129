// What collectives and groups cost in jobs too large to run. The bounds are those of
// docs/collectives.md, and the costs are counted from the steps that each algorithm emits.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <vector>

#include "api/group.hpp"
#include "coll/algorithms/algorithms.hpp"
#include "coll/algorithms/varying.hpp"
#include "coll/core/grouping.hpp"
#include "coll/inter.hpp"
#include "coll/selection.hpp"
#include "comm/group.hpp"
#include "mpid/ch3/device.hpp"
#include "util/topology.hpp"

namespace tern::coll {
namespace {

// Of one rank. Bytes sent and scratch memory are in multiples of the whole data: the vector of a
// broadcast or reduction, or a block for each rank.
struct Cost {
  Cost operator+(const Cost& other) const {
    return {rounds + other.rounds, messages + other.messages, bytes + other.bytes,
            scratch + other.scratch};
  }
  [[nodiscard]] Cost sending(double volume) const { return {rounds, messages, volume, scratch}; }
  [[nodiscard]] Cost holding(double volume) const { return {rounds, messages, bytes, volume}; }

  double rounds;
  double messages;  // sent or received, whichever is more
  double bytes;
  double scratch;
};

enum Variant : unsigned {
  kV = 1U << 0,
  kW = 1U << 1 | kV,
  kLopsided = 1U << 2 | kV,  // one rank's block is everything
  kSparse = 1U << 3 | kV,    // blocks for the two neighbours only
  kInPlace = 1U << 4,
  kOrdered = 1U << 5,  // the operation does not commute
  kInter = 1U << 6,    // with a group of half the size, which has the root
};

struct Promise {
  [[nodiscard]] bool is(unsigned wanted) const { return (variant & wanted) == wanted; }
  [[nodiscard]] bool has_blocks() const {
    return kind >= Kind::allgather && kind <= Kind::reduce_scatter;
  }
  [[nodiscard]] bool is_alltoall() const {
    return kind == Kind::alltoall || kind == Kind::alltoallv;
  }

  const char* name;
  Kind kind;
  unsigned variant;
  std::optional<Cost> when_short;
  Cost when_long;
  Algorithm* algorithm = nullptr;  // or else what the table chooses
};

std::vector<Promise> promises(int ranks) {
  const double p = ranks;
  const double log = std::bit_width(ranks - 1U);
  // clang-format off
  //                   rounds        messages bytes scratch
  const Cost direct   {p / 32 + 1,   p,       1,    0};
  const Cost tree     {log + 1,      log,     log,  2};
  const Cost doubling {log + 1,      2 * log, log,  2};
  const Cost halving  {2 * log + 1,  4 * log, 2,    3};
  const Cost ring     {2 * p,        2 * p,   2,    1};
  const Cost slices   {p / 16 + 2,   2 * p,   2,    2};
  const Cost leaders  {1,            1,       1,    2};  // between an intercommunicator's groups
  const Cost nearby   {2,            2,       1,    0};
  const Cost blocks_by_tree = tree.sending(1).holding(0.5);
  const Cost gathering = doubling.sending(1);
  const Cost reduce_then_scatter = tree.sending(1) + blocks_by_tree.holding(1);
  const Cost two_trees = tree + leaders + tree;
  const Cost tree_and_halving = tree + leaders + halving;
  const Cost of_lengths = tree.sending(1).holding(0);
  const Cost varying_tree = of_lengths + tree.sending(1).holding(1);
  const Cost census = doubling.sending(1).holding(0);
  const Cost in_slots = census + doubling + Cost{0, 0, 0, 2};
  const Cost all_to_root = direct.sending(p).holding(p);

#define BY_NAME(kind, method, cost) {#kind "_" #method, Kind::kind, 0, {}, cost, kind##_##method}
#define CHOSEN(kind, variant, ...) {#kind " " #variant, Kind::kind, variant, __VA_ARGS__}
  return {
      //     collective      variant              short data           long data
      CHOSEN(barrier,        0,                   doubling,            doubling),
      CHOSEN(bcast,          0,                   tree.holding(0),     halving.holding(0)),
      CHOSEN(reduce,         0,                   tree.sending(1),     halving),
      CHOSEN(reduce,         kOrdered,            tree.sending(1),     tree.sending(1)),
      CHOSEN(allreduce,      0,                   doubling,            halving),
      CHOSEN(allreduce,      kOrdered,            doubling,            doubling),
      CHOSEN(allgather,      0,                   gathering,           gathering),
      CHOSEN(allgatherv,     kV,                  gathering,           gathering),
      CHOSEN(allgatherv,     kLopsided,           doubling,            doubling),
      CHOSEN(alltoall,       0,                   doubling,            direct),
      CHOSEN(alltoall,       kInPlace,            doubling,            ring),
      CHOSEN(alltoallv,      kV,                  in_slots,            census + direct),
      CHOSEN(alltoallv,      kW,                  in_slots,            census + direct),
      CHOSEN(alltoallv,      kV | kInPlace,       in_slots,            census + ring),
      CHOSEN(alltoallv,      kSparse,             census + nearby,     census + nearby),
      CHOSEN(gather,         0,                   blocks_by_tree,      direct),
      CHOSEN(scatter,        0,                   blocks_by_tree,      direct),
      CHOSEN(gatherv,        kV,                  varying_tree,        of_lengths + tree + direct),
      CHOSEN(scatterv,       kV,                  varying_tree,        of_lengths + tree + direct),
      CHOSEN(reduce_scatter, 0,                   halving.sending(1),  halving.sending(1)),
      CHOSEN(reduce_scatter, kV,                  halving.sending(1),  halving.sending(1)),
      CHOSEN(reduce_scatter, kLopsided,           halving.sending(1),  halving.sending(1)),
      CHOSEN(reduce_scatter, kOrdered,            reduce_then_scatter, reduce_then_scatter),
      CHOSEN(reduce_scatter, kOrdered | kLopsided, reduce_then_scatter, reduce_then_scatter),
      CHOSEN(scan,           0,                   doubling,            doubling),
      CHOSEN(exscan,         0,                   nearby + doubling,   nearby + doubling),

      CHOSEN(barrier,        kInter,              two_trees,           two_trees),
      CHOSEN(bcast,          kInter,              leaders + tree,      leaders + halving),
      CHOSEN(reduce,         kInter,              tree + leaders,      halving + leaders),
      CHOSEN(allreduce,      kInter,              two_trees,           halving + leaders + halving),
      CHOSEN(allgather,      kInter,              tree_and_halving,    direct + leaders + halving),
      CHOSEN(allgatherv,     kInter | kV,         direct + tree_and_halving,  direct + halving),
      CHOSEN(alltoall,       kInter,              direct,              direct),
      CHOSEN(alltoallv,      kInter | kW,         direct,              direct),
      CHOSEN(alltoallv,      kInter | kSparse,    nearby,              nearby),
      CHOSEN(gather,         kInter,              blocks_by_tree + leaders, direct),
      CHOSEN(scatter,        kInter,              leaders + blocks_by_tree, direct),
      CHOSEN(gatherv,        kInter | kV,         direct,              direct),
      CHOSEN(scatterv,       kInter | kV,         direct,              direct),
      CHOSEN(reduce_scatter, kInter,              tree_and_halving,    tree_and_halving),

      BY_NAME(barrier,        doubling, doubling),
      BY_NAME(barrier,        tree,     tree + tree),
      BY_NAME(bcast,          direct,   direct.sending(p)),
      BY_NAME(bcast,          tree,     tree),
      BY_NAME(bcast,          halving,  halving),
      BY_NAME(bcast,          ring,     ring),
      BY_NAME(reduce,         direct,   all_to_root),
      BY_NAME(reduce,         tree,     tree),
      BY_NAME(reduce,         slices,   slices),
      BY_NAME(reduce,         halving,  halving),
      BY_NAME(allreduce,      direct,   all_to_root + direct),
      BY_NAME(allreduce,      tree,     tree + tree),
      BY_NAME(allreduce,      doubling, doubling),
      BY_NAME(allreduce,      slices,   slices),
      BY_NAME(allreduce,      halving,  halving),
      BY_NAME(allreduce,      ring,     ring),
      BY_NAME(allgather,      direct,   direct),
      BY_NAME(allgather,      doubling, gathering),
      BY_NAME(allgather,      ring,     ring),
      BY_NAME(alltoall,       direct,   direct),
      BY_NAME(alltoall,       doubling, doubling),
      BY_NAME(gather,         direct,   direct),
      BY_NAME(gather,         tree,     blocks_by_tree),
      BY_NAME(scatter,        direct,   direct),
      BY_NAME(scatter,        tree,     blocks_by_tree),
      BY_NAME(reduce_scatter, tree,     reduce_then_scatter),
      BY_NAME(reduce_scatter, slices,   slices),
      BY_NAME(reduce_scatter, halving,  halving),
      BY_NAME(reduce_scatter, ring,     ring),
      BY_NAME(scan,           doubling, doubling),
      BY_NAME(exscan,         doubling, nearby + doubling)};
  // clang-format on
}

// What each level adds, and what an all-to-all's leader does for the whole of its group.
constexpr Cost kWithinGroup{6, 2 * Grouping::kLargestGroup, 6, 3};
Cost of_leading_alltoall(const Grouping& grouping) {
  const double members = grouping.largest();
  return {grouping.groups() / 32.0 + members / 4 + 12, grouping.groups() + 4 * members, 6 * members,
          6 * members};
}
constexpr int kMostInFlight = 64;

// The data is never read, so most memory need not exist.
void* imaginary(std::size_t region, std::size_t offset = 0) {
  return reinterpret_cast<void*>((region << 44) + offset);
}

class Tally final : public Steps {
 public:
  Tally(int side, int rank) : Steps({}), side_(side), rank_(rank) {}

  void add(const Step& step) override {
    if (step.action == Step::Action::await) {
      if (std::exchange(in_flight_, 0) > 0) ++rounds;
      return;
    }
    ++steps;
    if (setting_up_ && step.action != Step::Action::send) hear(step.target);
    if (step.action > Step::Action::receive) return;
    peers.push_back(step.peer);
    most_in_flight = std::max(most_in_flight, ++in_flight_);
    const std::uint64_t own = 2 * rank_ + side_;
    const std::uint64_t peer = 2 * step.peer + (step.side == Side::remote ? 1 - side_ : side_);
    if (step.action == Step::Action::send) {
      ++sent;
      bytes += step.source.bytes();
      unmatched += fingerprint(own, peer, step.source.bytes());
    } else {
      ++received;
      unmatched -= fingerprint(peer, own, step.target.bytes());
    }
  }
  void plan_after(const std::function<void()>& set_up, std::function<void()> plan) override {
    setting_up_ = true;
    set_up();
    setting_up_ = false;
    plan();
  }
  void report(int error) noexcept override { ADD_FAILURE() << error; }

  std::function<void(const Buffer&)> hear;  // fills in what a set-up would learn
  std::vector<int> peers;
  int rounds = 0;
  int steps = 0;  // other than awaits
  int sent = 0;
  int received = 0;
  int most_in_flight = 0;
  std::size_t bytes = 0;
  std::size_t scratch = 0;
  std::uint64_t unmatched = 0;  // adds up to 0 if every send has a receive of its length

 private:
  static std::uint64_t fingerprint(std::uint64_t from, std::uint64_t to, std::size_t length) {
    const std::uint64_t pair = (from << 32 | (to + 1)) * 0x9e3779b97f4a7c15;
    return (pair ^ pair >> 29) * (2 * length + 1);
  }
  // The tables of lengths that algorithms fill are shorter than this.
  void* from_heap(std::size_t length) override {
    scratch += length;
    return length < (1 << 21) ? Steps::from_heap(length) : imaginary(3, scratch);
  }

  int side_;
  int rank_;
  int in_flight_ = 0;
  bool setting_up_ = false;
};

enum class Placement { one_on_each_node, in_runs_of_16, dealt_out_by_24, on_128_cores };

// Of a rank that is bound to that core of the synthetic host which tests.cmake describes.
ch3::Locality locality_of_core(int core) {
  const auto number = [&](Domain kind) {
    const auto& domains = domains_of(kind);
    const auto holds = [&](const CpuList& cpus) { return std::ranges::binary_search(cpus, core); };
    return static_cast<std::uint16_t>(std::ranges::find_if(domains, holds) - domains.begin() + 1);
  };
  return {number(Domain::numa), number(Domain::l3)};
}

int depth_of(const Grouping* grouping) {
  return grouping == nullptr ? 0 : 1 + depth_of(grouping->inner.get());
}

struct Job {
  Job(int ranks, Placement placement) : ranks(ranks), placement(placement) {
    if (placement == Placement::one_on_each_node) return;
    for (int rank = 0; rank < ranks; ++rank) {
      const int run = placement == Placement::in_runs_of_16 ? 16 : 128;
      const int node =
          placement != Placement::dealt_out_by_24 ? rank / run : rank % (ranks / 24 + 1);
      nodes.push_back({1, node});
    }
  }

  [[nodiscard]] Hierarchy hierarchy_of(int own) const {
    const auto locality_of = [&](int rank) {
      return placement == Placement::on_128_cores ? locality_of_core(rank % 128) : ch3::Locality{};
    };
    return {ranks, [&](int rank) { return nodes[rank]; }, locality_of, own};
  }

  int ranks;
  Placement placement;
  std::vector<ch3::Node> nodes;
};

// One collective of a job, with arguments for any of its ranks.
class Trial {
 public:
  Trial(const Promise& promise, const Job& job, bool is_long)
      : promise_(promise), job_(job), is_long_(is_long) {
    if (is_long) count_ = promise.has_blocks() ? 1 << 16 : 1 << 20;
    if (promise.kind == Kind::barrier) count_ = 0;
    if (!promise.is(kV)) return;
    counts_.assign(job.ranks, promise.is(kLopsided) || promise.is(kSparse) ? 0 : count_);
    if (promise.is(kLopsided)) counts_[job.ranks / 2] = count_ * job.ranks;
    places_.resize(job.ranks);
    std::exclusive_scan(counts_.begin(), counts_.end(), places_.begin(), Count{0});
    types_.assign(promise.is(kW) ? job.ranks : 0, MPI_DOUBLE);
  }

  // Gives the rank's share of the unmatched messages. An intercommunicator's root is on side 1.
  std::uint64_t check(int side, int rank, const Grouping* grouping) {
    Tally tally(side, rank);
    tally.hear = [&](const Buffer& heard) { hear(heard); };
    emit(tally, side, rank, grouping);

    Cost bound = is_long_ ? promise_.when_long : promise_.when_short.value_or(Cost{});
    const bool lists = promise_.kind == Kind::alltoallv || promise_.kind == Kind::gatherv ||
                       promise_.kind == Kind::scatterv;
    double copies = lists ? 2 * job_.ranks : 0;  // of single blocks
    if (grouping != nullptr) {
      const bool leaders_exchange = promise_.is_alltoall() && !is_long_ && !promise_.is(kSparse);
      if (leaders_exchange) bound = bound + of_leading_alltoall(*grouping);
      for (int level = 0; level < depth_of(grouping); ++level) bound = bound + kWithinGroup;
      // So few leaders may use slices.
      if (promise_.is(kOrdered) && is_long_ && grouping->groups() <= 256) {
        bound = bound + Cost{grouping->groups() / 16.0, 2.0 * grouping->groups(), 0, 0};
      }
      if (promise_.has_blocks()) bound.messages += grouping->largest();
      // Without a segment, a group reduces a short vector by `direct`.
      if (promise_.kind == Kind::reduce_scatter && !is_long_)
        bound.scratch += Grouping::kLargestGroup;
      if (leaders_exchange) copies += 2 * job_.ranks;
      if (promise_.has_blocks() && !grouping->in_rank_order()) copies += 2 * job_.ranks;
      check_network(tally, rank, *grouping);
    }
    const double whole = 8.0 * count_ * (promise_.has_blocks() ? job_.ranks : 1);
    const double per_rank = lists ? 64 : promise_.is(kV) || grouping != nullptr ? 16 : 0;
    const double tables = 4096 + (grouping != nullptr ? 8192 : 0) + per_rank * job_.ranks;
    const auto expect = [&](const char* what, double counted, double most) {
      if (counted <= most) return;
      ADD_FAILURE() << *this << ", side " << side << ", rank " << rank << ": " << counted << " "
                    << what << " exceed " << most;
    };
    expect("rounds", tally.rounds, bound.rounds);
    expect("messages", std::max(tally.sent, tally.received), bound.messages);
    expect("steps", tally.steps, 3 * bound.messages + 4 + copies);
    expect("transfers at once", tally.most_in_flight, kMostInFlight);
    expect("bytes", tally.bytes, 1.05 * bound.bytes * whole);  // slices are whole elements
    expect("bytes of scratch", tally.scratch, 1.05 * bound.scratch * whole + tables);
    messages += tally.sent + tally.received;
    return tally.unmatched;
  }

  friend std::ostream& operator<<(std::ostream& out, const Trial& trial) {
    return out << trial.promise_.name << (trial.is_long_ ? ", long, " : ", short, ")
               << trial.job_.ranks << " ranks, placement "
               << static_cast<int>(trial.job_.placement);
  }

  long messages = 0;  // of the ranks checked so far

 private:
  void hear(const Buffer& heard) const {
    if (promise_.kind == Kind::gatherv || promise_.kind == Kind::scatterv ||
        promise_.kind == Kind::allgatherv) {
      std::fill_n(static_cast<Count*>(heard.base), heard.count, 8 * count_);
    } else if (heard.bytes() == sizeof(BlockCensus)) {
      const bool dense = promise_.kind == Kind::alltoallv && !is_long_ && !promise_.is(kSparse);
      *static_cast<BlockCensus*>(heard.base) = {
          0, {dense ? std::uint64_t{1} * job_.ranks * job_.ranks : 0}};
    }
  }

  // Only a leader, or a root in its place, has transfers with other nodes.
  void check_network(const Tally& tally, int rank, const Grouping& grouping) const {
    const Kind kind = promise_.kind;
    const bool sends_blocks =
        kind == Kind::gather || kind == Kind::scatter || promise_.is_alltoall();
    const bool needs_order = promise_.is(kOrdered) || kind == Kind::reduce_scatter;
    if ((sends_blocks && is_long_) || promise_.is(kSparse) || kind == Kind::gatherv ||
        kind == Kind::scatterv || (needs_order && !grouping.in_rank_order()) ||
        grouping.index_in_group(rank) == 0 || rank == job_.ranks / 3) {
      return;
    }
    for (const int peer : tally.peers) ASSERT_EQ(job_.nodes[peer], job_.nodes[rank]) << *this;
  }

  void emit(Tally& tally, int side, int rank, const Grouping* grouping) {
    const int size = job_.ranks >> side;
    const int peers = promise_.is(kInter) ? job_.ranks >> (1 - side) : size;
    const auto set_neighbours = [&](Count count) {
      for (const int peer : {rank - 1, rank + 1}) {
        if (promise_.is(kSparse) && peer >= 0 && peer < peers) counts_[peer] = count;
      }
    };
    set_neighbours(count_);
    const Varying varying{Integers(counts_.data()), Integers(places_.data()),
                          promise_.is(kW) ? types_.data() : nullptr};
    Call call = call_of(side, rank, promise_.is(kV) ? &varying : nullptr);
    Team team{tally, rank, size};
    team.levels = grouping;
    if (promise_.is(kInter)) {
      call.root = side == 0 ? peers / 3 : rank == size / 3 ? MPI_ROOT : MPI_PROC_NULL;
      perform_between(team, {tally, rank, peers, Side::remote}, call);
    } else {
      (promise_.algorithm != nullptr ? promise_.algorithm : perform)(team, call);
      team.await();
    }
    set_neighbours(0);
  }

  [[nodiscard]] Call call_of(int side, int rank, const Varying* varying) const {
    const Kind kind = promise_.kind;
    const Datatype& type = Datatype::predefined(MPI_DOUBLE);
    const Count own = promise_.is(kLopsided) ? counts_[rank] : count_;
    Call call{kind, Buffer(imaginary(1), own, type), Buffer(imaginary(2), own, type)};
    if (kind == Kind::scatterv || kind == Kind::alltoallv) call.send.varying = varying;
    if (kind != Kind::scatterv) call.receive.varying = varying;
    if (kind == Kind::reduce_scatter) {
      call.send.count = count_ * job_.ranks;
      call.receive.count <<= side;
    }
    call.in_place = promise_.is(kInPlace);
    if (call.in_place) call.send = call.receive;
    if (kind != Kind::allreduce) call.root = job_.ranks / 3;
    call.op = promise_.is(kOrdered) ? &ordered_ : &Op::predefined(MPI_SUM);
    return call;
  }

  const Promise& promise_;
  const Job& job_;
  bool is_long_;
  Count count_ = 1;
  std::vector<Count> counts_;
  std::vector<Count> places_;
  std::vector<MPI_Datatype> types_;
  Op ordered_{Op::Function{}, false};
};

// Checks every promise at those ranks. If they are all the job's, their messages must also match.
void check_promises(const Job& job, const std::vector<int>& ranks) {
  define_datatypes();
  const bool grouped = !job.nodes.empty();
  std::vector<Hierarchy> hierarchies;
  for (std::size_t index = 0; grouped && index < ranks.size(); ++index) {
    hierarchies.push_back(job.hierarchy_of(ranks[index]));
  }
  for (const Promise& promise : promises(job.ranks)) {
    const bool has_levels = promise.kind <= Kind::reduce_scatter && promise.algorithm == nullptr;
    if (grouped && (!has_levels || promise.is(kInter))) continue;
    for (const bool is_long : {false, true}) {
      if (!is_long && !promise.when_short) continue;
      Trial trial(promise, job, is_long);
      std::uint64_t unmatched = 0;
      for (std::size_t index = 0; index < ranks.size(); ++index) {
        unmatched +=
            trial.check(0, ranks[index], grouped ? hierarchies[index].outermost.get() : nullptr);
        if (promise.is(kInter) && ranks[index] < job.ranks / 2) {
          unmatched += trial.check(1, ranks[index], nullptr);
        }
      }
      EXPECT_GT(trial.messages, 0) << trial;
      EXPECT_TRUE(std::ssize(ranks) < job.ranks || unmatched == 0) << trial;
    }
  }
}

constexpr Placement kPlacements[] = {Placement::one_on_each_node, Placement::in_runs_of_16,
                                     Placement::dealt_out_by_24, Placement::on_128_cores};

TEST(CollSteps, KeepTheirPromisesInLargeJobs) {
  for (const int ranks : {1000, 1024, 40002, 65536}) {
    for (const Placement placement : kPlacements) {
      // The roots are a third of the way through each group.
      check_promises({ranks, placement}, {0, ranks / 6, ranks / 3, ranks / 2, ranks - 1});
    }
  }
}

TEST(CollSteps, MatchAndKeepTheirPromisesOnEveryRank) {
  std::vector<int> everyone(270);  // beyond the table's last limit on ranks
  std::iota(everyone.begin(), everyone.end(), 0);
  for (const Placement placement : kPlacements) check_promises({270, placement}, everyone);
}

TEST(CollSteps, OfANeighbourhoodFollowItsDegree) {
  define_datatypes();
  Topology torus(MPI_CART);
  torus.sources = torus.destinations = {65280, 256, 255, 1};
  Tally tally(0, 0);
  const Buffer block = Buffer::of_bytes(imaginary(1), 8);
  exchange_with_neighbors({tally, 0, 65536}, torus, {Kind::neighbor, block, block});
  EXPECT_EQ(tally.rounds, 1);
  EXPECT_EQ(tally.steps, 8);
  EXPECT_EQ(tally.scratch, 0U);
}

TEST(CollGrouping, FollowsNodesInOrderOfFirstRank) {
  const std::vector<ch3::Node> nodes = {{1, 7}, {1, 2}, {1, 7}, {2, 7}, {1, 2}};
  const Grouping grouping(
      static_cast<int>(std::size(nodes)), [&](int rank) { return nodes[rank]; }, 4);
  ASSERT_FALSE(grouping.in_rank_order());
  EXPECT_EQ(std::vector(grouping.order(), grouping.order() + 5), (std::vector{0, 2, 1, 4, 3}));
  EXPECT_EQ(std::vector(grouping.leaders().begin(), grouping.leaders().end()),
            (std::vector{0, 1, 3}));
  EXPECT_EQ(grouping.own_group(), 1);
  EXPECT_EQ(grouping.index_in_group(4), 1);
}

ch3::Node one_node(int /*rank*/) { return {1, 0}; }

TEST(CollGrouping, SharesUnboundRanksEvenly) {
  const Hierarchy hierarchy(
      33, one_node, [](int /*rank*/) { return ch3::Locality{}; }, 12);
  const Grouping& grouping = *hierarchy.outermost;
  ASSERT_EQ(grouping.groups(), 3);
  for (int group = 0; group <= 3; ++group) EXPECT_EQ(grouping.start(group), 11 * group);
  EXPECT_EQ(grouping.own_members().front(), 11);
  EXPECT_EQ(grouping.own_members().back(), 21);
  EXPECT_EQ(grouping.order(), nullptr);
  EXPECT_EQ(grouping.inner, nullptr);
}

TEST(CollGrouping, FollowsHostsNumaNodesAndCaches) {
  ASSERT_EQ(domain_count(Domain::core), 128) << "set HWLOC_SYNTHETIC as tests.cmake does";
  const Hierarchy hierarchy = Job(65536, Placement::on_128_cores).hierarchy_of(1000);
  std::vector<std::array<int, 3>> levels;  // groups, and the own group's size and leader
  for (const Grouping* level = hierarchy.outermost.get(); level; level = level->inner.get()) {
    levels.push_back(
        {level->groups(), static_cast<int>(level->own_members().size()), level->own_members()[0]});
  }
  EXPECT_EQ(levels, (std::vector<std::array<int, 3>>{{512, 128, 896}, {4, 32, 992}, {4, 8, 1000}}));
}

// The ranks are dealt out over the cores. Unless all are bound, every third is not.
void check_agreement(bool all_bound) {
  const auto locality_of = [&](int rank) {
    return !all_bound && rank % 3 == 0 ? ch3::Locality{} : locality_of_core(rank * 37 % 128);
  };
  const auto innermost = [&](int rank) {
    const Hierarchy hierarchy(120, one_node, locality_of, rank);
    const Grouping* level = hierarchy.outermost.get();
    while (level->inner) level = level->inner.get();
    return std::vector(level->own_members().begin(), level->own_members().end());
  };
  for (int rank = 0; rank < 120; ++rank) {
    const std::vector<int> members = innermost(rank);
    EXPECT_LE(members.size(), Grouping::kLargestGroup);
    EXPECT_EQ(std::ranges::count(members, rank), 1);
    for (const int member : members) {
      EXPECT_TRUE(!all_bound || locality_of(member).l3 == locality_of(rank).l3);
      EXPECT_EQ(innermost(member), members);
    }
  }
}

TEST(CollGrouping, IsAgreedOnHoweverRanksAreBound) {
  check_agreement(true);
  check_agreement(false);
}

// At this size, any call that took quadratic time would run into the test's time limit.
TEST(CollGroups, OfAQuarterOfAMillionShuffledProcesses) {
  constexpr int kSize = 1 << 18;
  ch3::start_device();
  Group whole(make_ref<ch3::RankMap>(*ch3::job_named(7), 0, kSize, 1), nullptr);
  std::vector<int> ranks(kSize);
  for (int rank = 0; rank < kSize; ++rank) ranks[rank] = rank * 4099 % kSize;
  Ref<Group> most;
  Ref<Group> rest;
  Ref<Group> all;
  Ref<Group> common;
  mpi::group_incl(whole, kSize - 1000, ranks.data(), most);
  mpi::group_difference(whole, *most, rest);
  mpi::group_union(*most, *rest, all);
  mpi::group_intersection(*all, *most, common);
  EXPECT_EQ(rest->size(), 1000);
  EXPECT_EQ(compare(*whole.members, *all->members), MPI_SIMILAR);
  EXPECT_EQ(compare(*common->members, *most->members), MPI_IDENT);
  mpi::group_translate_ranks(whole, kSize, ranks.data(), *most, ranks.data());
  EXPECT_EQ(ranks[kSize - 1001], kSize - 1001);
  EXPECT_EQ(ranks[kSize - 1000], MPI_UNDEFINED);
}

}  // namespace
}  // namespace tern::coll
