// The steps that the chosen algorithms emit for teams too large to run, and how ranks are grouped.
#include <gtest/gtest.h>

#include <bit>
#include <vector>

#include "coll/grouping.hpp"
#include "coll/selection.hpp"

namespace tern::coll {
namespace {

class Tally final : public Steps {
 public:
  Tally() : Steps({}) {}

  void add(const Step& step) override {
    if (step.action == Step::Action::send) {
      ++messages;
      bytes += step.source.bytes();
    }
    if (step.action == Step::Action::await && in_flight_) ++rounds;
    if (step.action <= Step::Action::receive) in_flight_ = true;
    if (step.action == Step::Action::await) in_flight_ = false;
  }
  void report(int error) noexcept override { ADD_FAILURE() << error; }

  int messages = 0;
  int rounds = 0;
  std::size_t bytes = 0;

 private:
  bool in_flight_ = false;
};

// A bound on what any one rank does: so many times log p, and so many times the buffer.
struct Promise {
  Kind kind;
  Count count;
  int rounds_per_level;
  int messages_per_level;
  std::size_t volumes;  // 0 if no promise
};

void check(const Promise& promise, int ranks) {
  define_datatypes();
  const Datatype& type = Datatype::predefined(MPI_INT);
  const Buffer send(&type, promise.count, type);  // the addresses are never read
  const Buffer receive(&promise, promise.count, type);
  const auto levels = static_cast<int>(std::bit_width(ranks - 1U));
  for (const int rank : {0, 1, ranks / 2, ranks / 3, ranks - 1}) {
    SCOPED_TRACE(testing::Message() << "kind " << static_cast<int>(promise.kind) << ", count "
                                    << promise.count << ", rank " << rank << " of " << ranks);
    Tally tally;
    perform({tally, rank, ranks}, {promise.kind, send, receive, 0, &Op::predefined(MPI_SUM)});
    EXPECT_GT(tally.rounds, 0);
    EXPECT_LE(tally.rounds, promise.rounds_per_level * levels + 1);
    EXPECT_LE(tally.messages, promise.messages_per_level * levels + 1);
    EXPECT_TRUE(promise.volumes == 0 || tally.bytes <= promise.volumes * send.bytes());
  }
}

TEST(CollSteps, GrowWithTheLogarithmOfTheRanks) {
  constexpr Count kLong = 1 << 20;
  for (const int ranks : {1000, 1024, 65536}) {
    for (const Kind kind : {Kind::barrier, Kind::bcast, Kind::reduce, Kind::allreduce, Kind::gather,
                            Kind::scatter, Kind::alltoall, Kind::scan, Kind::exscan}) {
      check({kind, 2, 1, 1, 0}, ranks);
    }
    check({Kind::allgather, 2, 1, 2, static_cast<std::size_t>(ranks) - 1}, ranks);
    for (const Kind kind : {Kind::bcast, Kind::reduce, Kind::allreduce}) {
      check({kind, kLong, 2, 4, 2}, ranks);
    }
  }
}

TEST(CollGrouping, FollowsNodesInOrderOfFirstRank) {
  const std::vector<ch3::Node> nodes = {{1, 7}, {1, 2}, {1, 7}, {2, 7}, {1, 2}};
  const Grouping grouping(nodes, 4);
  EXPECT_EQ(std::vector(grouping.order().begin(), grouping.order().end()),
            (std::vector{0, 2, 1, 4, 3}));
  EXPECT_EQ(std::vector(grouping.leaders().begin(), grouping.leaders().end()),
            (std::vector{0, 1, 3}));
  EXPECT_EQ(grouping.own_group(), 1);
  EXPECT_EQ(grouping.index_in_group(4), 1);
  EXPECT_FALSE(grouping.in_rank_order());
}

TEST(CollGrouping, SharesALargeNodeEvenly) {
  const Grouping grouping(std::vector<ch3::Node>(33, {1, 0}), 0);
  ASSERT_EQ(grouping.groups(), 3);
  for (int group = 0; group < 3; ++group) EXPECT_EQ(grouping.members(group).size(), 11U);
  EXPECT_TRUE(grouping.in_rank_order());
}

}  // namespace
}  // namespace tern::coll
