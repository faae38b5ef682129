// What the TCP netmod promises beyond conformance, on the loopback interface.

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <numeric>

#include "netmod/frame.hpp"
#include "netmod/member.hpp"
#include "netmod/tcp/sockets.hpp"
#include "netmod/tcp/wire.hpp"

namespace tern::netmod::test {
namespace {

using namespace tcp;

class Tcp : public testing::Test {
 protected:
  Descriptor dial_two() {
    return start_dialing({IpAddress::loopback(), Address::decode(two.address())->loopback_port});
  }

  static Hello hello_from(std::uint64_t rank) {
    Hello hello{kMagic, kVersion, {77, 2}, {{77, rank}, 42, kNever, {"evil\x1b[0m"}}, 0};
    hello.proof = proof_of(Step::hello, kSecret, hello);
    return hello;
  }

  template <class Message>
  Message await(const Descriptor& socket) {
    Message message{};
    std::size_t filled = 0;
    Heard heard = Heard::part;
    for (const auto deadline = now() + 10 * kSecond; heard == Heard::part && now() < deadline;) {
      two.poll();
      heard = hear(socket.get(), &message, sizeof message, filled);
    }
    return message;
  }

  // A proven connection to `two` on which the test writes what it likes.
  Descriptor impersonate(std::uint64_t rank, Answer* record = nullptr) {
    Descriptor socket = dial_two();
    say(socket.get(), hello_from(rank));
    const Answer answer{
        proof_of(Step::answer, kSecret, hello_from(rank), await<Challenge>(socket).from)};
    if (record != nullptr) *record = answer;
    say(socket.get(), answer);
    EXPECT_EQ(await<Verdict>(socket), Verdict::accepted);
    return socket;
  }

  Member one{1};
  Member two{2};
  Members both{&one, &two};
};

TEST(Proof, MatchesTheVectorInTheSipHashPaper) {
  Secret key;
  std::iota(key.begin(), key.end(), 0);
  EXPECT_EQ(siphash(key, std::as_bytes(std::span(key)).first(15)), 0xa129ca6149be45e5);
}

TEST_F(Tcp, AThousandStrangersKeepNobodyOut) {
  std::vector<Descriptor> strangers;
  const auto lowest_free = [] { return Descriptor(dup(0)).get(); };
  const int before = lowest_free();
  for (int i = 0; i < 1000; ++i) {
    const int socket = strangers.emplace_back(dial_two()).get();
    ASSERT_GE(socket, 0);
    if (i % 4 == 1) say(socket, "GET / HTTP/1.0\r\n\r\n");
    if (i % 4 == 2) say(socket, std::array{kMagic, kVersion, ~0U});
    if (i % 4 == 3) say(socket, std::array<std::uint32_t, 64>{kMagic, kVersion, ~0U});
    if (i == 500) one.send(two, 100);
    if (i % 100 == 0) two.poll();
  }
  EXPECT_TRUE(run_until(both, [&] { return two.other(one).received == 1; }));
  EXPECT_LT(lowest_free() - before, 1000 + 140);
  one.release(two);
  EXPECT_TRUE(run_until(both, [&] { return two.idle(); }));
  EXPECT_EQ(two.failures(), 0);
}

TEST_F(Tcp, ARecordedHandshakeProvesNothing) {
  Answer recorded{};
  say(impersonate(5, &recorded).get(), std::array<Goodbye, 5>{Goodbye::for_good});
  ASSERT_TRUE(run_until({&two}, [&] { return two.idle(); }));
  const Descriptor replay = dial_two();
  say(replay.get(), hello_from(5));
  EXPECT_EQ(await<Challenge>(replay).greeting, Greeting::welcome);
  say(replay.get(), recorded);
  EXPECT_NE(await<Verdict>(replay), Verdict::accepted);
  EXPECT_EQ(two.attachments() + two.failures(), 0);
}

TEST_F(Tcp, AHugeLengthFailsOnlyItsSender) {
  const Descriptor socket = impersonate(5);
  say(socket.get(), Frame{0xf0000000, {}});
  EXPECT_TRUE(run_until({&two}, [&] { return two.idle(); }));
  EXPECT_EQ(two.other(5).failure,
            "lost the connection to host evil?[0m: it sent a malformed packet");
  introduce(one, two);
}

TEST_F(Tcp, ADeadEndLearnsNoSecretAndADroppedDialerLosesNothing) {
  Descriptor listener = listen_on({IpAddress::loopback(), 0});
  Address address = *Address::decode(two.address());
  address.loopback_port = port_of(listener.get());
  one.connect(2, address.encode());
  one.send(two, 1000);
  // Pass the third call on to the real listener, having hung up on the first two.
  Descriptor caller;
  for (int calls = 0; calls < 3;) {
    one.poll();
    caller = accept_from(listener.get());
    if (!caller) continue;
    const auto hello = await<std::array<std::uint8_t, sizeof(Hello)>>(caller);
    EXPECT_EQ(std::search(hello.begin(), hello.end(), kSecret.begin(), kSecret.begin() + 4),
              hello.end());
    if (++calls < 3) continue;
    listener = dial_two();
    say(listener.get(), hello);
  }
  const auto relay = [](const Descriptor& from, const Descriptor& to) {
    char byte = 0;
    if (recv(from.get(), &byte, 1, 0) == 1) say(to.get(), byte);
  };
  for (const auto end = now() + 20 * kSecond; two.other(one).received == 0 && now() < end;) {
    relay(caller, listener);
    relay(listener, caller);
    one.poll();
    two.poll();
  }
  EXPECT_EQ(two.other(one).received, 1U);
}

TEST_F(Tcp, ClosesWithoutThePeersHelpEvenWithUnreadInput) {
  introduce(one, two);
  one.send(two, 20000);
  ASSERT_TRUE(run_until({&one}, [&] { return one.netmod().close(); }));
  two.send(one, 10);
  one.destroy_netmod();
  two.send(one, 10);
  two.send(one, 10);
  EXPECT_TRUE(run_until({&two}, [&] { return two.idle(); }));
  EXPECT_EQ(two.other(one).received, 2U);
  EXPECT_EQ(two.other(one).failure, "");
}

TEST_F(Tcp, AForkedChildKeepsNoListenerOpen) {
  const pid_t child = fork();
  if (child == 0) _exit(static_cast<int>(sleep(30)));
  ASSERT_GT(child, 0);
  two.destroy_netmod();
  one.send(two, 10);
  EXPECT_TRUE(run_until({&one}, [&] { return one.failures() == 1; }));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

TEST_F(Tcp, SendsALonePacketAtOnceAndGathersABurst) {
  introduce(one, two);
  EXPECT_EQ(one.send(two, 8, {.may_defer = true}), Sent::done);
  EXPECT_TRUE(run_until({&two}, [&] { return two.other(one).received == 2; }));
  for (int i = 0; i < 1000; ++i) one.send(two, 8, {.may_defer = true});
  EXPECT_GT(one.pending(), 100U);
  EXPECT_EQ(one.netmod().activity(), Activity::sending);
  one.poll();
  EXPECT_TRUE(run_until({&two}, [&] { return two.other(one).received == 1002; }));
}

TEST_F(Tcp, ASenderThatNeverBlocksIsStillMadeToPoll) {
  introduce(one, two);
  int packets = 0;
  while (one.send(two, 16384) == Sent::done && ++packets < 1000) two.poll();
  EXPECT_LE(packets, 64);
  one.poll();
  EXPECT_EQ(one.pending(), 0U);
}

TEST_F(Tcp, ABusySocketStillEndsASleep) {
  for (int i = 0; i < 200; ++i) introduce(one, two);
  pollfd descriptor{two.netmod().arm().descriptor, POLLIN, 0};
  EXPECT_EQ(::poll(&descriptor, 1, 0), 0);
  one.send(two, 1);
  EXPECT_EQ(::poll(&descriptor, 1, 10000), 1);
}

TEST(TcpAddress, PrefersNeighboursAndSkipsItsOwnBridge) {
  const auto interface = [](const char* subnet) {
    return Interface{"eth", *Subnet::parse(subnet), ""};
  };
  std::vector<Interface> theirs{interface("172.17.0.1/16"), interface("10.8.0.9/32"),
                                interface("192.168.3.2/23")};
  theirs.insert(theirs.end(), 20, interface("10.8.0.9/32"));
  for (int i = 0; i < 20; ++i) theirs.push_back(interface(("10.9.0." + std::to_string(i)).c_str()));
  theirs.push_back(interface("fd00::2/64"));
  Address address;
  address.port = 7;
  address.offer(theirs);
  const std::vector<Route> routes =
      Address::decode(address.encode())
          .value()
          .routes_from({interface("172.17.0.1/16"), interface("192.168.2.1/23")});
  ASSERT_EQ(routes.size(), 8U);
  EXPECT_EQ(routes[0].text(), "192.168.3.2:7");
  EXPECT_EQ(routes[1].text(), "10.8.0.9:7");
  EXPECT_EQ(routes.back().text(), "[fd00::2]:7");
}

}  // namespace
}  // namespace tern::netmod::test
