// What one rank knows of its traffic at the end.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "util/clock.hpp"

namespace tern::stats {

struct Volume {
  Volume& operator+=(const Volume& other) noexcept {
    messages += other.messages;
    bytes += other.bytes;
    return *this;
  }

  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

struct Carrier {
  // "libfabric (verbs)"
  [[nodiscard]] std::string label() const {
    return provider.empty() ? transport : transport + " (" + provider + ")";
  }
  auto operator<=>(const Carrier&) const = default;

  std::string transport;
  std::string provider;
};

struct Route {
  auto operator<=>(const Route&) const = default;

  std::string operation;
  Carrier carrier;
  std::string protocol;
  std::string send_memory;
  std::string receive_memory;
};

struct Total {
  Total& operator+=(const Total& other);
  [[nodiscard]] double seconds() const noexcept { return static_cast<double>(time) / kSecond; }
  // 0 if there is nothing to tell it from.
  [[nodiscard]] double bytes_per_second() const noexcept {
    return time == 0 ? 0 : static_cast<double>(volume.bytes) / seconds();
  }

  Volume volume;
  Nanoseconds time = 0;
  std::map<int, Volume> sizes;  // by the bit width of a message's length
};

// Both ends may record a message, and the job counts it once: at the receiver, or else at the end
// that alone knows of it.
struct Direction {
  bool sent = false;
  bool counts_for_job = false;
};

// A rank's transfers in one direction on one route.
struct Flow {
  Route route;
  Direction direction;
  Total total;
};

// The part of a flow that counts for the job and has one peer.
struct Share {
  std::uint64_t peer_job;
  std::int32_t peer_rank;
  std::uint32_t flow;
  Volume volume;
};

inline constexpr std::array kQueueNames{"posted_receives",  "unexpected_messages",
                                        "unexpected_bytes", "rendezvous_waiting",
                                        "rendezvous_bytes", "held_sends"};
using QueuePeaks = std::array<std::int64_t, kQueueNames.size()>;
void raise_to(QueuePeaks& peaks, const QueuePeaks& others) noexcept;

// Of all the communicators of one name.
struct CommTotal {
  CommTotal& operator+=(const CommTotal& other) noexcept {
    volume += other.volume;
    raise_to(peaks, other.peaks);
    return *this;
  }

  Volume volume;  // what counts for the job
  QueuePeaks peaks{};
};

// One transfer, for the timeline.
struct Event {
  Nanoseconds started;  // on the monotonic clock
  Nanoseconds ended;
  Nanoseconds waited;  // by a receive, before its message came
  std::uint64_t bytes;
  std::uint64_t peer_job;
  std::int32_t peer_rank;
  std::int32_t tag;
  std::uint32_t flow;
  std::uint32_t communicator;  // its name's place in Record::communicators
};

// Where a rank's settings say that the report goes.
struct Destinations {
  bool table = false;
  std::array<std::string, 3> files;  // absolute, or empty; in the order of kFileKinds
};

// What is known before the first transfer.
struct Heading {
  std::uint64_t job = 0;
  int job_size = 0;
  bool spawned = false;
  int rank = 0;
  std::string host;
  std::string program;
  Destinations destinations;
};

struct Record : Heading {
  Nanoseconds wall_offset = 0;  // takes the monotonic clock to Unix time
  Nanoseconds started = 0;
  Nanoseconds ended = 0;
  QueuePeaks peaks{};
  std::vector<Flow> flows;
  std::vector<Share> shares;
  std::vector<std::pair<std::string, CommTotal>> communicators;
  std::vector<Event> events;
  std::uint64_t dropped_events = 0;
};

}  // namespace tern::stats
