// What every netmod must do. TERN_NETMOD says which is tested; TERN_PEER_TIMEOUT should be short.

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <random>

#include "netmod/member.hpp"
#include "util/descriptor.hpp"
#include "util/settings.hpp"

namespace tern::netmod::test {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;
constexpr Manner kCopied{.token = false};

class Conformance : public testing::Test {
 protected:
  bool all_arrived() {
    return two.other(one).received == one.other(two).sent &&
           one.other(two).received == two.other(one).sent && one.pending() + two.pending() == 0;
  }

  void drain() {
    EXPECT_TRUE(run_until(both, [&] { return all_arrived() || failures() != 0; }));
    EXPECT_EQ(one.other(two).failure + two.other(one).failure, "");
    EXPECT_EQ(one.undelivered() + two.undelivered(), 0);
  }

  void release_and_settle() {
    one.release(two);
    two.release(one);
    drain();
    EXPECT_TRUE(run_until(both, [&] { return one.idle() && two.idle(); }));
    EXPECT_EQ(one.attachments() + two.attachments() + failures(), 0);
  }

  void close_one() {
    EXPECT_TRUE(run_until(both, [&] { return one.netmod().close(); }));
    one.destroy_netmod();
  }

  int failures() { return one.failures() + two.failures(); }

  Member one{1};
  Member two{2};
  Members both{&one, &two};
};

TEST_F(Conformance, ListeningAloneIsIdle) {
  run_for(both, 10 * kMillisecond);
  EXPECT_TRUE(one.idle());
  EXPECT_FALSE(one.poll());
  EXPECT_NE(one.netmod().arm().timeout_ms, 0);
  one.connect(two);
  EXPECT_FALSE(one.idle());
  EXPECT_EQ(one.netmod().connect(two.name(), two.address(), kSecret), one.other(two).endpoint);
  release_and_settle();
}

// A descriptor that stayed readable would have every waiting rank spin, and never yield.
TEST_F(Conformance, AQuietConnectionLetsItsProcessSleep) {
  introduce(one, two);
  const int before = one.polls();
  run_for(both, 100 * kMillisecond);
  EXPECT_LT(one.polls() - before, 300);
}

TEST_F(Conformance, CarriesEverySizeInOrderBothWays) {
  for (std::size_t power = 1; power <= 4 * kMebibyte; power *= 2) {
    for (const std::size_t length : {power - 1, power, power + 1}) {
      one.send(two, length);
      two.send(one, length, {.may_defer = true, .place = length > kMaxBufferedPayload});
    }
    if (power % 16 == 0) drain();
  }
  release_and_settle();
}

// The receiver finds many long payloads waiting, with short ones between them.
TEST_F(Conformance, ALateReceiverGetsLongPayloadsWhole) {
  introduce(one, two);
  for (std::size_t length = 90000; length < 140000; length += 1999) {
    one.send(two, length, {.place = length % 2 == 0});
    one.send(two, length % 3000, {.may_defer = true});
  }
  run_for({&one}, 10 * kMillisecond);
  drain();
}

TEST_F(Conformance, CopiesWhatHasNoTokenOrAsksForARetry) {
  for (int packets = 0; packets < 20000;) {
    if (one.send(two, packets % 200, {.token = false, .may_defer = packets % 7 != 0}) !=
        Sent::retry) {
      ++packets;
    } else {
      one.poll();
      two.poll();
    }
  }
  EXPECT_EQ(one.pending(), 0U);
  drain();
}

TEST_F(Conformance, SendsFromInsideADelivery) {
  one.on_packet = [&](Member::Other& from) {
    if (from.received < 200) one.send(two, std::size_t{from.received} * 100, {.may_defer = true});
  };
  two.on_packet = [&](Member::Other&) { two.send(one, 8, kCopied); };
  one.send(two, 0);
  EXPECT_TRUE(run_until(both, [&] { return one.other(two).received == 200; }));
}

TEST_F(Conformance, KeepsOrderThroughCrossedConnectsAndReleases) {
  std::mt19937 random(5);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure should repeat
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    for (int step = 0; step < 100; ++step) {
      const bool first = random() % 2 == 0;
      Member& actor = first ? one : two;
      const Member& partner = first ? two : one;
      const unsigned choice = random() % 16;
      if (choice == 0) {
        actor.release(partner);
      } else if (choice < 3) {
        actor.send(partner, random() % 8 == 0 ? random() % 400000 : 9, {.may_defer = choice == 1});
      } else {
        actor.poll(choice < 8 ? actor.other(partner).endpoint : nullptr);
      }
    }
    if (round % 2 == 0) release_and_settle();
  }
  release_and_settle();
}

TEST_F(Conformance, OneReleaseIsNoFailure) {
  introduce(one, two);
  one.send(two, kMebibyte);
  one.release(two);
  drain();
  run_for(both, 60 * kMillisecond);
  two.send(one, 5);
  release_and_settle();
}

TEST_F(Conformance, AnExpectedPeerDoesNotStarveOthers) {
  introduce(one, two);
  Member three(3);
  three.send(one, 10);
  const Nanoseconds deadline = now() + 20 * kSecond;
  while (one.other(three).received == 0 && now() < deadline) {
    one.poll(one.other(two).endpoint);
    three.poll();
  }
  EXPECT_EQ(one.other(three).received, 1U);
}

TEST_F(Conformance, AStalledPeerDoesNotBlockOthers) {
  introduce(one, two);
  for (int i = 0; i < 300; ++i) one.send(two, 50000);
  Member three(3);
  one.send(three, kMebibyte);
  EXPECT_TRUE(run_until({&one, &three}, [&] { return three.other(one).received == 1; }));
  both.push_back(&three);
  drain();
}

TEST_F(Conformance, ManyPeersAllTalk) {
  std::deque<Member> more;
  Members all = both;
  for (int rank = 3; rank <= 6; ++rank) all.push_back(&more.emplace_back(rank));
  for (Member* from : all) {
    for (Member* to : all) {
      for (int i = 0; i < 100 && from != to; ++i) from->send(*to, i == 50 ? 300000 : i);
    }
  }
  for (Member* from : all) {
    for (Member* to : all) {
      EXPECT_TRUE(from == to || run_until(all, [&] { return to->other(*from).received == 100; }));
    }
  }
}

TEST_F(Conformance, ClosingLosesNothingAndIsNoFailure) {
  introduce(one, two);
  for (int i = 0; i < 20; ++i) one.send(two, i % 2 == 0 ? kMebibyte : 30, {.may_defer = true});
  two.send(one, 100, kCopied);
  close_one();
  EXPECT_EQ(one.pending(), 0U);
  EXPECT_TRUE(run_until(both, [&] { return two.other(one).received == 21; }));
  run_for(both, 20 * kMillisecond);
  two.send(one, kMebibyte);
  EXPECT_TRUE(run_until(both, [&] { return two.netmod().close(); }));
  EXPECT_EQ(two.pending() + two.undelivered() + failures(), 0U);
}

TEST_F(Conformance, ConnectingAgainFindsThatAClosedPeerHasGone) {
  introduce(one, two);
  close_one();
  EXPECT_TRUE(run_until(both, [&] { return two.attachments() == 0; }));
  run_for(both, 10 * kMillisecond);
  EXPECT_EQ(two.failures(), 0);
  const Endpoint* const held = two.other(one).endpoint;
  two.connect(one);
  EXPECT_EQ(two.other(one).endpoint, held);
  EXPECT_TRUE(run_until(both, [&] { return two.failures() == 1; }));
}

TEST_F(Conformance, ClosingFinishesAFirstContact) {
  one.send(two, 64, kCopied);
  close_one();
  EXPECT_TRUE(run_until(both, [&] { return two.other(one).received == 1 && two.idle(); }));
  EXPECT_EQ(failures(), 0);
}

TEST_F(Conformance, RejectsMalformedAddresses) {
  for (const std::string& address : {std::string(), std::string("x"), std::string(5000, '\xff')}) {
    EXPECT_EQ(one.netmod().connect(two.name(), address, kSecret), nullptr);
  }
  EXPECT_TRUE(one.idle());
}

TEST_F(Conformance, BelievesNothingWithoutTheSecret) {
  one.connect(2, two.address(), Secret{9});
  one.send(two, 100);
  EXPECT_TRUE(run_until(both, [&] { return one.failures() == 1 && one.pending() == 0; }));
  EXPECT_TRUE(run_until(both, [&] { return two.idle(); }));
  EXPECT_EQ(two.other(one).received + two.attachments() + two.failures(), 0U);
}

TEST_F(Conformance, ARefusedNameFailsTheCaller) {
  two.other(one).refused = true;
  one.send(two, 100);
  EXPECT_TRUE(run_until(both, [&] { return one.failures() == 1 && one.pending() == 0; }));
  EXPECT_EQ(two.other(one).received, 0U);
}

TEST_F(Conformance, AnAddressWithNobodyThereFails) {
  two.destroy_netmod();
  one.send(two, kMebibyte);
  EXPECT_TRUE(run_until(both, [&] { return one.failures() == 1 && one.pending() == 0; }));
  EXPECT_EQ(one.undelivered(), 1);
  one.release(two);
  EXPECT_TRUE(run_until(both, [&] { return one.idle(); }));
}

TEST_F(Conformance, ALargePayloadWithNoPlaceFailsItsSender) {
  one.send(two, kMaxBufferedPayload + 1, {.place = false});
  EXPECT_TRUE(run_until(both, [&] { return two.failures() == 1; }));
  EXPECT_EQ(two.other(one).received, 0U);
  EXPECT_TRUE(run_until(both, [&] { return one.failures() == 1; }));
}

// Much of the payload is still in the two kernels when its sender vanishes.
TEST_F(Conformance, APlaceIsLeftAloneOnceItsSenderHasFailed) {
  introduce(one, two);
  Member::Other& from = two.other(one);
  one.send(two, 8 * kMebibyte);
  ASSERT_TRUE(run_until(both, [&] { return from.placing || from.received == 2; }));
  two.poll();
  run_for({&one}, 10 * kMillisecond);
  one.destroy_netmod();
  ASSERT_TRUE(run_until(both, [&] { return two.failures() == 1; }));
  const std::vector<std::byte> at_failure = from.place;
  run_for(both, 20 * kMillisecond);
  EXPECT_EQ(std::memcmp(from.place.data(), at_failure.data(), at_failure.size()), 0);
}

// One peer stays away before first contact, and one with every buffer on the way to it full.
TEST_F(Conformance, AbsenceIsNoFailure) {
  introduce(one, two);
  Member three(3);
  one.send(three, 100);
  for (int i = 0; i < 100; ++i) one.send(two, kMaxBufferedPayload);
  run_for({&one}, 3 * settings().peer_timeout);
  both.push_back(&three);
  drain();
  EXPECT_TRUE(run_until(both, [&] { return three.other(one).received == 1; }));
}

[[noreturn]] void flood_until_killed(int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Member victim(2);
  if (write(pipe, victim.address().data(), victim.address().size()) < 0) _exit(1);
  std::string address(4096, 0);
  address.resize(std::max<ssize_t>(read(pipe, address.data(), address.size()), 0));
  victim.connect(1, address);
  for (int i = 0; i < 8; ++i) victim.send(1, 8 * kMebibyte);
  run_for({&victim}, 30 * kSecond);
  _exit(1);
}

TEST(Death, APeerKilledMidMessageFailsAndTheNextIsServed) {
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
  const Descriptor near(ends[0]);
  const Descriptor far(ends[1]);
  const pid_t child = fork();
  if (child == 0) flood_until_killed(far.get());
  Member server(1);
  std::string address(4096, 0);
  address.resize(std::max<ssize_t>(read(near.get(), address.data(), address.size()), 0));
  ASSERT_GT(write(near.get(), server.address().data(), server.address().size()), 0);
  Member::Other& victim = server.other(2);
  server.connect(2, address);
  server.on_packet = [&](Member::Other& from) {
    if (&from != &victim || from.received != 1) return;
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    server.send(2, 8 * kMebibyte);
  };
  EXPECT_TRUE(run_until({&server}, [&] { return server.failures() > 0 && server.pending() == 0; }));
  EXPECT_LT(victim.received, 8U);
  EXPECT_EQ(server.undelivered(), 1);
  server.netmod().release(*victim.endpoint);

  Member next(3);
  introduce(server, next);
  EXPECT_TRUE(run_until({&server, &next}, [&] { return server.netmod().close(); }));
  EXPECT_EQ(server.failures(), 1);
}

}  // namespace
}  // namespace tern::netmod::test
