// The ring, the reply slot, the queue, oversubscription and the poll list, within one process.

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <random>
#include <thread>

#include "mpid/nemesis/channel_memory.hpp"
#include "mpid/nemesis/doorbell.hpp"
#include "mpid/nemesis/fastbox.hpp"
#include "mpid/nemesis/oversubscription.hpp"
#include "mpid/nemesis/poll_list.hpp"
#include "mpid/nemesis/queue.hpp"
#include "util/secret.hpp"

namespace tern::nemesis {
namespace {

constexpr std::size_t kCapacity = 4096;

struct alignas(kPage) Memory {
  std::byte bytes[4 * kCapacity]{};
};

// A payload of all ones shows every stamp, wherever a later record begins.
TEST(NemesisRing, OldPayloadNeverLooksLikeARecord) {
  Memory memory;
  RingWriter writer(memory.bytes, kCapacity);
  RingReader reader(memory.bytes, kCapacity);
  std::mt19937 random(1);
  for (int i = 0; i < 200000; ++i) {
    const std::size_t length = random() % (random() % 50 == 0 ? writer.longest_payload() + 1 : 49);
    std::byte* const payload = writer.reserve(length);
    ASSERT_NE(payload, nullptr) << "a drained ring must have room";
    std::memset(payload, 0xff, length);
    ASSERT_EQ(reader.peek(), 0U);
    writer.commit(payload, {3, 0, i, -i}, length);
    const auto [header, got, copy_buffer] = reader.open(reader.peek());
    ASSERT_TRUE(header.kind == 3 && header.source == i && header.tag == -i);
    ASSERT_TRUE(got.data() == payload && got.size() == length);
    reader.consume(length);
  }
}

TEST(NemesisRing, ThreadsSeeEveryRecordWholeAndInOrder) {
  constexpr int kRecords = 20000;
  Memory memory;
  const auto length_of = [](int i) { return static_cast<std::size_t>(i * 37 % 513); };
  const std::jthread sender([&] {
    RingWriter writer(memory.bytes, kCapacity);
    for (int i = 0; i < kRecords; ++i) {
      std::byte* payload = nullptr;
      while ((payload = writer.reserve(length_of(i))) == nullptr) std::this_thread::yield();
      std::memset(payload, i, length_of(i));
      writer.commit(payload, {0, 0, i, 0}, length_of(i));
    }
  });
  RingReader reader(memory.bytes, kCapacity);
  int wrong = 0;
  for (int i = 0; i < kRecords; ++i) {
    while (reader.peek() == 0) std::this_thread::yield();
    const auto [header, payload, copy_buffer] = reader.open(reader.peek());
    const auto whole = std::count(payload.begin(), payload.end(), static_cast<std::byte>(i));
    wrong += header.source != i || static_cast<std::size_t>(whole) != length_of(i) ? 1 : 0;
    reader.consume(payload.size());
  }
  EXPECT_EQ(wrong, 0);
}

// The reply slot holds only the low bits of its place in the ring, which wrap every 4 MiB.
TEST(NemesisReplySlot, AMessageKeepsItsPlaceAcrossTheWrap) {
  ReplyLines line{};
  ReplySlot lower(line, true);
  ReplySlot higher(line, false);
  for (const std::uint64_t wrap : {1ULL << 22, 1ULL << 32, 1ULL << 62}) {
    for (std::uint64_t position = wrap - 2 * kLine; position <= wrap + kLine; position += kLine) {
      ReplySlot& sender = lower.may_send() ? lower : higher;
      ReplySlot& receiver = lower.may_send() ? higher : lower;
      sender.send({5, 0, 0, 0}, nullptr, 0, position);
      EXPECT_EQ(receiver.peek(position - kLine), 0U);
      EXPECT_EQ(receiver.header(receiver.peek(position)).kind, 5U);
      receiver.consume();
    }
  }
}

TEST(NemesisQueue, ThreadsKeepEachSendersOrder) {
  constexpr int kSenders = 3;
  constexpr int kEach = 5000;
  Memory memory;
  std::vector<std::jthread> senders;
  senders.reserve(kSenders);
  for (int sender = 0; sender < kSenders; ++sender) {
    senders.emplace_back([&, sender] {
      Queue queue(memory.bytes, kCapacity, kSenders);
      for (int i = 0; i < kEach; ++i) {
        QueueRecord* record = nullptr;
        while ((record = queue.reserve(sender, i % 300)) == nullptr) std::this_thread::yield();
        std::memset(record->payload(), 0xff, i % 300);
        Queue::commit(*record, {0, 0, i, 0});
      }
    });
  }
  Queue queue(memory.bytes, kCapacity, kSenders);
  std::array<int, kSenders> next{};
  int wrong = 0;
  for (int i = 0; i < kSenders * kEach; ++i) {
    while (queue.peek() == nullptr) std::this_thread::yield();
    const QueueRecord& record = *queue.peek();
    wrong += record.header.source != next.at(record.sender)++ ? 1 : 0;
    queue.consume(record, [](int /*sender*/) {});
  }
  EXPECT_EQ(wrong, 0);
}

TEST(NemesisQueue, ASenderThatFoundItFullIsWokenOnce) {
  Memory memory;
  Queue queue(memory.bytes, kCapacity, 100);
  while (QueueRecord* record = queue.reserve(70, 100)) Queue::commit(*record, {});
  std::vector<int> woken;
  while (QueueRecord* record = queue.peek()) {
    queue.consume(*record, [&](int sender) { woken.push_back(sender); });
  }
  EXPECT_EQ(woken, std::vector{70});
}

TEST(NemesisChannels, EachIsApartAndTakesMemoryOnlyOnceOpened) {
  const Descriptor file(memfd_create("segment", MFD_ALLOW_SEALING));
  const Segment sender(Descriptor(dup(file.get())), 2, 0);
  const Segment receiver(Descriptor(dup(file.get())), 2, 1);
  ASSERT_GT(sender.channels(), 1);
  struct stat facts {};
  ASSERT_EQ(fstat(file.get(), &facts), 0);
  EXPECT_EQ(static_cast<std::size_t>(facts.st_size), sender.layout().mapped_size);
  for (int channel = 0; channel < sender.channels(); ++channel) {
    const ChannelMemory memory(sender, channel);
    Queue::commit(*memory.queue(1).reserve(0, 0), {0, 0, 0, channel});
  }
  for (int channel = 0; channel < receiver.channels(); ++channel) {
    const ChannelMemory memory(receiver, channel);
    Queue queue = memory.queue(1);
    ASSERT_NE(queue.peek(), nullptr);
    EXPECT_EQ(queue.peek()->header.tag, channel);
    queue.consume(*queue.peek(), [](int /*sender*/) {});
    EXPECT_EQ(queue.peek(), nullptr);
  }
  ASSERT_EQ(fstat(file.get(), &facts), 0);
  EXPECT_EQ(static_cast<std::size_t>(facts.st_size), sender.layout().size);
}

struct Neighbours {
  int here;
  int there;
  bool in_mpi;
  int (*count_runnable)() = [] { return 1; };
};

// Whether a rank with those neighbours says that it moves.
bool moves_among(Neighbours neighbours, const std::array<int, 2>& cpus) {
  for (;;) {
    const Segment segment(Descriptor(memfd_create("segment", MFD_ALLOW_SEALING)), 8, 0);
    const Oversubscription host(segment);
    CpuLoads& loads = segment.host().cpu_loads;
    const CpuLoads::Period period = CpuLoads::period_at(coarse_now());
    const int own = host.note_cpu();
    for (int rank = 1; rank <= neighbours.here + neighbours.there; ++rank) {
      const int cpu = rank <= neighbours.here ? own : cpus[0] + cpus[1] - own;
      loads.move(segment.state(rank).counted_on, cpu);
      if (neighbours.in_mpi) loads.answer(cpu, period);
    }
    rusage before{};
    rusage after{};
    getrusage(RUSAGE_THREAD, &before);
    if (sched_getcpu() != own) continue;
    host.spread_out({}, neighbours.count_runnable);
    getrusage(RUSAGE_THREAD, &after);
    if (CpuLoads::period_at(coarse_now()) != period) continue;
    // A move is one switch. With more, the kernel may have moved it too.
    const bool moved = host.cpu_of(0) != own;
    if (after.ru_nivcsw - before.ru_nivcsw <= (moved ? 1 : 0)) return moved;
  }
}

TEST(NemesisOversubscription, ARankMovesOnlyToEvenTheCpusOut) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  if (CPU_COUNT(&allowed) < 2) GTEST_SKIP() << "needs two CPUs";
  cpu_set_t two{};
  std::array<int, 2> cpus{};
  for (int cpu = 0; CPU_COUNT(&two) < 2; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    cpus.at(CPU_COUNT(&two)) = cpu;
    CPU_SET(cpu, &two);
  }
  std::jthread([&] {
    ASSERT_EQ(sched_setaffinity(0, sizeof two, &two), 0);
    EXPECT_TRUE(moves_among({1, 0, false}, cpus));
    EXPECT_TRUE(moves_among({2, 1, true}, cpus));
    EXPECT_FALSE(moves_among({2, 2, true}, cpus));
    EXPECT_FALSE(moves_among({5, 1, false}, cpus)) << "they may be blocked";
    EXPECT_FALSE(moves_among({2, 1, true, [] { return 9; }}, cpus)) << "another program is running";
    cpu_set_t afterwards;
    ASSERT_EQ(sched_getaffinity(0, sizeof afterwards, &afterwards), 0);
    EXPECT_TRUE(CPU_EQUAL(&afterwards, &two));
  }).join();
}

TEST(NemesisOversubscription, ARankCountsOnItsCpuOnlyWhileAwake) {
  const Segment segment(Descriptor(memfd_create("segment", MFD_ALLOW_SEALING)), 1, 0);
  const Oversubscription host(segment);
  Doorbell doorbell(segment, make_random<std::uint64_t>());
  const auto counted = [&] { return segment.host().cpu_loads.awake_on(host.cpu_of(0)); };
  host.note_cpu();
  EXPECT_EQ(counted(), 1);
  doorbell.announce_sleep();
  host.note_cpu();
  EXPECT_EQ(counted(), 0);
  Waker(segment, doorbell, 0).notify();
  EXPECT_EQ(counted(), 1);
  doorbell.announce_awake();
  EXPECT_EQ(counted(), 1);
  const int cpu = host.cpu_of(0);
  host.leave();
  EXPECT_EQ(segment.host().cpu_loads.awake_on(cpu), 0);
}

struct QuietNetmod final : netmod::Netmod {
  std::string address(netmod::Reach /*reach*/) override { return {}; }
  netmod::Endpoint* connect(netmod::ProcessName, std::string_view, const netmod::Secret&) override {
    return nullptr;
  }
  netmod::Sent send(netmod::Endpoint&, const netmod::Header&, Bytes, void*,
                    bool) noexcept override {
    return netmod::Sent::retry;
  }
  void release(netmod::Endpoint& /*endpoint*/) noexcept override {}
  bool poll(netmod::Endpoint* /*expected*/) noexcept override { return false; }
  [[nodiscard]] netmod::Activity activity() const noexcept override { return state; }
  Sleep arm() noexcept override { return {-1, -1}; }
  bool close() noexcept override { return true; }

  netmod::Activity state = netmod::Activity::idle;
};

TEST(NemesisPollList, EachNetmodHasItsOwnPeriod) {
  PollList list(1000, 10);
  PollList::Entry& idle = list.add("idle", std::make_unique<QuietNetmod>());
  PollList::Entry& other = list.add("other", std::make_unique<QuietNetmod>());
  const auto run = [&](netmod::Activity activity) {
    static_cast<QuietNetmod&>(*other.netmod).state = activity;
    list.refresh(other);
    idle.polls = other.polls = 0;
    for (int pass = 0; pass < 5000; ++pass) {
      if (list.count_pass()) list.poll_due(PollList::kLongestCountdown);
    }
    EXPECT_EQ(idle.polls, 5);
    return other.polls;
  };
  EXPECT_EQ(run(netmod::Activity::idle), 5);
  EXPECT_EQ(run(netmod::Activity::connected), 500);
  EXPECT_EQ(run(netmod::Activity::sending), 5000);
  EXPECT_EQ(run(netmod::Activity::idle), 5);
}

}  // namespace
}  // namespace tern::nemesis
