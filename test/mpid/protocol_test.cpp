// The protocols between two devices in one process, with no launcher, stepped by hand.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <numeric>

#include "mpid/ch3/transfer.hpp"

namespace tern::ch3 {
namespace {

// All that a device on one host asks of a launcher.
class NoLauncher final : public pmi::Client {
 public:
  NoLauncher(int rank, const Descriptor& memory) : memory_(memory) {
    job_.id = getpid();
    job_.rank = rank;
    job_.size = 2;
    job_.host_of = {0, 0};
  }

  [[nodiscard]] const pmi::JobFacts& job() const override { return job_; }
  Descriptor host_memory() override { return Descriptor(dup(memory_.get())); }
  [[nodiscard]] int lifeline() const override { return -1; }

  void publish(std::string_view, std::string_view) override { FAIL(); }
  void exchange() override { FAIL(); }
  std::string fetch(int, std::string_view) override { std::abort(); }
  bool exchange_and_vote(std::uint64_t, bool) override { std::abort(); }
  void spawn(const std::vector<pmi::SpawnCommand>&, std::string_view) override { FAIL(); }
  void check_spawn(std::string_view, bool) override { FAIL(); }
  void set_connected(std::uint64_t, bool) noexcept override { std::abort(); }
  void set_finalized(bool) override { FAIL(); }
  void abort(int, std::string_view) override { std::abort(); }

 private:
  pmi::JobFacts job_;
  const Descriptor& memory_;
};

struct Rank {
  Rank(int rank, const Descriptor& memory, int channel) : launcher(rank, memory) {
    context->bind(make_ref<RankMap>(device.jobs.own(), 0, 2, 1), rank, {}, channel);
  }

  Request& send(std::vector<int>& data, SendMode mode) const {
    return start_send(*context, buffer_of(data), 1 - context->rank(), 5, mode);
  }
  Request& receive(std::vector<int>& data) const {
    return start_receive(*context, buffer_of(data), MPI_ANY_SOURCE, 5);
  }
  static Buffer buffer_of(std::vector<int>& data) {
    return Buffer::of_bytes(data.data(), data.size() * sizeof(int));
  }
  bool step() const { return make_pass(context->vci()); }

  NoLauncher launcher;
  EarlyState early;
  AssembledDevice device{early, launcher, true};
  Ref<Context> context = make_ref<Context>(device);
};

class Protocol : public testing::TestWithParam<int> {
 protected:
  Protocol() {
    define_datatypes();
    std::iota(sent.begin(), sent.end(), 1);
  }
  void settle() {
    while (one.step() || other.step()) {
    }
  }

  Descriptor memory{memfd_create("protocol", MFD_ALLOW_SEALING)};
  Rank one{0, memory, GetParam()};
  Rank other{1, memory, GetParam()};
  std::vector<int> sent = std::vector<int>(100000);
  std::vector<int> got = std::vector<int>(sent.size());
};

using Stage = Request::Stage;

TEST_P(Protocol, ALongMessageWaitsAsAnRtsUntilItsReceive) {
  Request& send = one.send(sent, SendMode::standard);
  settle();
  EXPECT_EQ(send.stage, Stage::rts_sent);
  EXPECT_EQ(other.context->gauges().rendezvous.now, 1);
  EXPECT_EQ(other.context->vci().account.charge, 0);

  Request& receive = other.receive(got);
  settle();
  EXPECT_TRUE(send.done && receive.done);
  EXPECT_EQ(receive.status.source, 0);
  EXPECT_EQ(got, sent);
  send.release();
  receive.release();
}

TEST_P(Protocol, AnEagerMessageIsChargedUntilItsReceive) {
  sent.resize(5000);
  Request& send = one.send(sent, SendMode::standard);
  settle();
  EXPECT_TRUE(send.done);
  EXPECT_EQ(other.context->vci().account.charge, charge_for(20000));

  Request& receive = other.receive(got);
  EXPECT_TRUE(receive.done);
  EXPECT_EQ(receive.status.bytes, 20000);
  EXPECT_EQ(other.context->vci().account.charge, 0);
  send.release();
  receive.release();
}

TEST_P(Protocol, ACancelLosesToAReceiveThatHasMatched) {
  for (const bool matched : {false, true}) {
    Request& send = one.send(sent, SendMode::synchronous);
    settle();
    Request* const receive = matched ? &other.receive(got) : nullptr;
    cancel(send);
    settle();
    EXPECT_TRUE(send.done);
    EXPECT_EQ(send.status.cancelled, !matched);
    EXPECT_EQ(got == sent, matched);
    EXPECT_TRUE(other.context->queues().idle());
    send.release();
    if (matched) receive->release();
  }
}

INSTANTIATE_TEST_SUITE_P(OnChannel, Protocol, testing::Values(0, 3));

}  // namespace
}  // namespace tern::ch3
