// Everything that the device owns. The library lock guards it.
#pragma once

#include <map>

#include "mpid/ch3/mailbox.hpp"
#include "mpid/ch3/network.hpp"
#include "mpid/ch3/placement.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/request_pool.hpp"
#include "mpid/nemesis/oversubscription.hpp"

namespace tern::ch3 {

// The settings that hot code reads.
struct Tuning {
  enum class CrossMemory : std::uint8_t { automatic, on, off };

  Tuning();

  std::size_t direct_limit;  // the longest message that goes into a ring as one record
  std::size_t eager_limit;
  std::size_t net_eager_limit;
  std::int64_t unexpected_limit;
  bool unexpected_limit_given;  // by the user, so that the budget may not grow
  CrossMemory cross_memory;
  Nanoseconds test_poll_interval;
  Nanoseconds busy_poll_interval;
  Nanoseconds spin_time;
  Nanoseconds sleep_timeout;
  Nanoseconds peer_timeout;
  Nanoseconds deadlock_patience;
  Nanoseconds short_patience = deadlock_patience / 10;  // where a deadlock can be proved
};

// The incomplete requests that only a poll of a socket can complete. While there are any, a wait
// that finds nothing else to do polls on every pass.
struct NetmodWaits {
  void begin(Request& request) noexcept {
    if ((request.duties & Request::kAwaitsNetmod) == 0) ++count;
    request.duties |= Request::kAwaitsNetmod;
    latest = &request;
  }
  void end(const Request& request) noexcept {
    --count;
    if (latest == &request) latest = nullptr;
  }
  // Where the awaited packet is likeliest to come from, or null.
  [[nodiscard]] Vc* likeliest_source() const noexcept {
    return latest != nullptr ? latest->peer.get() : nullptr;
  }

  long count = 0;
  const Request* latest = nullptr;
};

struct Engine {
  explicit Engine(pmi::Client& launcher);

  // While this holds, connections are neither made nor ended: progress does that afterwards.
  [[nodiscard]] bool handling_packets() const noexcept {
    return handler_depth != 0 || netmods.inside_poll();
  }

  pmi::Client& launcher;
  const pmi::JobFacts& job;
  Tuning tuning;
  Placement placement;

  nemesis::Segment segment;
  nemesis::Doorbell doorbell;
  nemesis::Oversubscription crowd;
  nemesis::CpuWatch cpu_watch{crowd};
  nemesis::ChannelMemory channel{segment, 0};
  nemesis::Queue queue;
  nemesis::ShmReceivers<Vc> inlets;
  nemesis::PollList netmods;
  Network network;

  RequestPool requests;
  ContextTable mailboxes;
  List<Vc> busy_peers;  // counted
  List<Task, Task> tasks;
  NetmodWaits netmod_waits;
  Budget budget;
  std::uint64_t offers_made = 0;
  PendingCount queue_census;
  int handler_depth = 0;
  bool inside_task = false;
  Nanoseconds last_countdown = 0;
  Nanoseconds attentive_until = 0;  // until then, sockets are polled every few passes
  Nanoseconds last_socket_poll = 0;
  long failed_peers = 0;       // ever
  Nanoseconds next_watch = 0;  // of the peers that receives wait for

  // Whether a blocking receive may spin on one ring for a moment, as of the last wait.
  bool may_spin = false;

  std::map<std::uint64_t, Job*> jobs;
  std::map<netmod::ProcessName, Vc*> peers;
  Ref<Job> own_job;
};

namespace detail {
// Static storage spares every use a load; it is never destroyed, as exit handlers may call MPI.
alignas(Engine) inline std::byte engine_storage[sizeof(Engine)];
}  // namespace detail

// Valid after start_device().
inline Engine& engine() noexcept {
  return *std::launder(reinterpret_cast<Engine*>(detail::engine_storage));
}

// A scope in which packets from shared memory are handled.
struct HandlingPackets {
  HandlingPackets() noexcept { ++engine().handler_depth; }
  HandlingPackets(const HandlingPackets&) = delete;
  HandlingPackets& operator=(const HandlingPackets&) = delete;
  ~HandlingPackets() { --engine().handler_depth; }
};

}  // namespace tern::ch3
