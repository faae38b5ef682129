// Seeded conversations. test/fuzz/packets.cpp has the guided ones.

#include "mpid/conversation.hpp"

#include <gtest/gtest.h>

#include <random>

namespace tern::ch3::test {
namespace {

TEST(Packets, RandomOnesStayWithinTheirBuffersAndLeaveNothingBehind) {
  define_datatypes();
  start_device();
  Tally tally;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937_64 random(seed);
    const auto choose = [&](std::uint64_t limit) {
      return limit == 0 ? random() : random() % limit;
    };
    ASSERT_NO_THROW(converse(choose, tally)) << "seed " << seed;
  }
  EXPECT_GT(std::min({tally.received, tally.truncated, tally.sent, tally.cancelled, tally.placed,
                      tally.rejected}),
            500);
}

}  // namespace
}  // namespace tern::ch3::test
