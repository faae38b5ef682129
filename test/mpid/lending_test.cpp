// Sharing out rings and copy buffers, among ranks that all live in this process.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <deque>
#include <thread>

#include "mpid/nemesis/ring_lender.hpp"
#include "util/secret.hpp"

namespace tern::nemesis {
namespace {

constexpr int kHostRanks = 128;
constexpr int kRings = 20;
constexpr int kStocks = 3;

struct Connection {
  ShmSender shm_sender;
  ShmReceiver shm_receiver;
  ReplySlot reply_slot;
  int sent = 0;
  int received = 0;
  int in_copy_buffers = 0;  // of those received
};

// The least device: it numbers its records, and checks their order and content.
class Rank {
 public:
  Rank(int file, std::uint64_t job, int rank)
      : segment_(Descriptor(dup(file)), kHostRanks, rank), doorbell_(segment_, job) {}

  Connection& with(int rank) {
    Connection& peer = peers_.at(rank);
    if (!peer.shm_sender.open()) peer.shm_sender = ShmSender(pool_, rank, peer.reply_slot);
    return peer;
  }

  // One record of up to that length.
  bool try_send(int to, std::size_t length) {
    Connection& peer = with(to);
    length = peer.shm_sender.room_for(length);
    const Header header{0, 0, segment_.own_rank(), peer.sent};
    std::array<std::byte, RingEnd::kShortPayload> data{};
    data.fill(filling(header));
    const auto fill = [&](std::byte* place, auto /*stores*/) {
      std::fill_n(place, length, filling(header));
    };
    const bool sent = (length <= data.size() &&
                       peer.shm_sender.put_in_ring(header, data.data(), length, peer.reply_slot)) ||
                      peer.shm_sender.put(header, length, fill);
    peer.sent += sent ? 1 : 0;
    return sent;
  }

  void poll() {
    while (QueueRecord* const record = queue_.peek()) {
      if (record->header.kind == kRingNotice) {
        const auto source_of = [&](int rank) -> Connection& { return with(rank); };
        rings_taken_back +=
            lender_.handle(record->header, receivers_, source_of) != nullptr ? 1 : 0;
      } else {
        check(record->header, {record->payload(), record->length});
      }
      queue_.consume(*record, [](int /*sender*/) {});
    }
    receivers_.poll([&](Connection& peer) {
      while (const ShmReceiver::Next next = peer.shm_receiver.peek()) {
        const RingReader::Record record = peer.shm_receiver.open(next);
        check(record.header, record.payload);
        peer.in_copy_buffers += record.copy_buffer != nullptr ? 1 : 0;
        peer.shm_receiver.consume(next, record);
      }
    });
  }

  int rings_taken_back = 0;

 private:
  static std::byte filling(const Header& header) {
    return static_cast<std::byte>(header.source * 37 + header.tag);
  }
  void check(const Header& header, Bytes payload) {
    EXPECT_EQ(header.tag, with(header.source).received++);
    if (payload.empty()) return;
    EXPECT_TRUE(payload[0] == filling(header) &&
                std::memcmp(payload.data(), payload.data() + 1, payload.size() - 1) == 0);
  }

  Segment segment_;
  Doorbell doorbell_;
  ChannelMemory channel_{segment_, 0};
  CopyBufferPool pool_{channel_, doorbell_};
  RingLender lender_{channel_, doorbell_};
  Queue queue_ = channel_.queue(segment_.own_rank());
  ShmReceivers<Connection> receivers_;
  std::vector<Connection> peers_ = std::vector<Connection>(kHostRanks);
};

class NemesisLending : public testing::Test {
 protected:
  NemesisLending() {
    const auto job = make_random<std::uint64_t>();
    for (int rank = 0; rank <= kRings + 4; ++rank) ranks.emplace_back(file_.get(), job, rank);
  }

  void deliver(int from, int to, std::size_t length) {
    while (!ranks[from].try_send(to, length)) ranks[to].poll();
    ranks[to].poll();
  }
  // Between that rank and rank 0.
  void round_trip(int rank, std::size_t length) {
    deliver(rank, 0, length);
    deliver(0, rank, length);
  }
  bool has_ring(int rank) { return ranks[0].with(rank).shm_receiver.ring.attached(); }
  void earn_ring(int rank) {
    while (!has_ring(rank)) round_trip(rank, 8);
  }
  // A buffer from rank 0's own pool, for a pair that has never had one from the other's.
  std::byte* earn_copy_buffer(int rank) {
    for (;;) {
      if (std::byte* const buffer = ranks[0].with(rank).shm_sender.take_copy_buffer())
        return buffer;
    }
  }

  std::deque<Rank> ranks;

 private:
  Descriptor file_{memfd_create("segment", MFD_ALLOW_SEALING)};
};

TEST_F(NemesisLending, ALateSenderGetsTheRingOfOneThatDoesNothing) {
  for (int round = 0; round < 2; ++round) {
    for (int rank = 1; rank < std::ssize(ranks); ++rank) {
      earn_ring(rank);
      for (int i = 0; i < 100; ++i) round_trip(rank, i * 13 % 700);
    }
  }
  EXPECT_GE(ranks[0].rings_taken_back, 8);
  for (int rank = 1; rank < std::ssize(ranks); ++rank) {
    round_trip(rank, 8);
    EXPECT_EQ(ranks[0].with(rank).received, ranks[rank].with(0).sent);
    EXPECT_EQ(ranks[rank].with(0).received, ranks[0].with(rank).sent);
  }
}

TEST_F(NemesisLending, EquallyBusySendersLeaveEachOtherTheirRings) {
  for (int round = 0; round < 400; ++round) {
    for (int rank = 1; rank < std::ssize(ranks); ++rank) deliver(rank, 0, 8);
    if (round % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  EXPECT_TRUE(has_ring(kRings));
  EXPECT_EQ(ranks[0].rings_taken_back, 0);
}

TEST_F(NemesisLending, AStockIsTakenBackOnlyWithNoBufferInTransit) {
  std::array<std::byte*, kStocks + 1> buffers{};
  for (int rank = 1; rank <= kStocks; ++rank) buffers.at(rank) = earn_copy_buffer(rank);
  ShmSender& late = ranks[0].with(kStocks + 1).shm_sender;
  for (const Nanoseconds end = now() + 10 * kMillisecond; now() < end;) {
    ASSERT_EQ(late.take_copy_buffer(), nullptr);
  }
  // As if rank 2 had sent it back.
  ranks[0].with(2).shm_sender.copy_buffers.add(buffers[2]);
  EXPECT_EQ(earn_copy_buffer(kStocks + 1), buffers[2]);
  EXPECT_EQ(ranks[0].with(2).shm_sender.copy_buffers.take(), nullptr);
}

TEST_F(NemesisLending, APeerForgetsTheBuffersOfAStockThatWasTakenBack) {
  for (int rank = 1; rank <= kStocks; ++rank) {
    while (!ranks[0].with(rank).shm_sender.has_ring()) deliver(0, rank, 8);
    deliver(0, rank, 1000);
    ASSERT_EQ(ranks[rank].with(0).in_copy_buffers, 1);
  }
  // These stay in transit, so all three stocks go.
  for (int rank = 1; rank <= kStocks; ++rank) earn_copy_buffer(kStocks + rank);
  for (int rank = 1; rank <= kStocks; ++rank) {
    EXPECT_EQ(ranks[rank].with(0).shm_sender.copy_buffers.take(), nullptr);
  }
}

TEST_F(NemesisLending, AShortRingCarriesALongPipelineOneWay) {
  earn_ring(1);
  ShmSender& sender = ranks[1].with(0).shm_sender;
  for (const std::size_t expected : {2 * kLongPipeline, kLongPipeline, kLongPipeline}) {
    std::size_t sent = 0;
    for (; ranks[1].try_send(0, kLongestFragment); sent += kLongestFragment) {
      ASSERT_EQ(sender.room_for(SIZE_MAX), kLongestFragment);
    }
    EXPECT_EQ(sent, expected) << "the stock goes once, and the one-way buffers come back";
    ranks[0].poll();
  }
}

TEST(NemesisLoan, ItStaysWhileTheBorrowerWritesOrWinsTheRace) {
  for (const bool fenced : {true, false}) {
    if (!fenced && !fence_other_processes()) continue;
    Loan loan;
    EXPECT_FALSE(loan.enter());
    loan.accept(fenced);
    ASSERT_TRUE(loan.try_enter());
    EXPECT_FALSE(loan.take_back([] { return false; }));
    loan.leave();
    int looks = 0;
    EXPECT_FALSE(loan.take_back([&] { return ++looks == 2; })) << "it wrote before the recall";
    looks = 0;
    EXPECT_FALSE(loan.take_back([&] {
      if (++looks != 2) return false;
      EXPECT_FALSE(loan.try_enter());
      EXPECT_TRUE(loan.enter());
      loan.leave();
      return false;
    }));
    EXPECT_TRUE(loan.take_back([] { return false; }));
    EXPECT_FALSE(loan.enter());
  }
}

TEST(NemesisTenants, RanksThatTakeTurnsSoonStopTakingFromEachOther) {
  Tenants tenants(1, 2);
  tenants.admit(0, 0);
  int moves = 0;
  for (Nanoseconds time = kSecond; time < 11 * kSecond; time += 100 * kMicrosecond) {
    const auto busy = static_cast<int>(time / (50 * kMillisecond) % 2);
    const bool used = time % (50 * kMillisecond) == 0;  // in the turn that has just ended
    if (tenants.of(0) == busy) continue;
    tenants.make_room_for(
        busy, time, [&](std::size_t /*unit*/) { return used; },
        [](std::size_t /*unit*/) { return true; });
    if (!tenants.vacant()) continue;
    tenants.admit(0, busy);
    ++moves;
  }
  EXPECT_EQ(moves, 6) << "each gives way after 1, 4 and 16 ms, and then wants 64";
}

}  // namespace
}  // namespace tern::nemesis
