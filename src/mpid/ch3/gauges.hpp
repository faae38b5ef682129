// How much is waiting in the device's queues, for the process and for each mailbox.
#pragma once

#include <cstdint>

#include "mpid/ch3/tracking.hpp"

namespace tern::ch3 {

struct Gauge {
  void rise(std::int64_t amount) noexcept {
    now += amount;
    if (now <= recent_peak) return;
    recent_peak = now;
    if (now > peak) [[unlikely]] {
      peak = now;
    }
  }

  std::int64_t now = 0;
  std::int64_t peak = 0;         // since the start
  std::int64_t recent_peak = 0;  // since MPI_T last lowered it to `now`
};

// The library's own messages count too. All stay zero if tracking is configured out.
struct Gauges {
  Gauge posted;            // receives that await a message
  Gauge unexpected;        // messages that await a receive, rendezvous offers included
  Gauge unexpected_bytes;  // the data that those hold in private memory
  Gauge rendezvous;        // the offers among them, whose data is still at the sender
  Gauge rendezvous_bytes;
  Gauge held_sends;  // sends that wait for room on their way, or in their receiver's budget
};

// Context::gauges() has a communicator's.
inline Gauges process_gauges;

// Moves one gauge of a mailbox, and the same one of the process.
inline void raise_gauge(Gauges& local, Gauge Gauges::*which, std::int64_t amount = 1) noexcept {
  if constexpr (kTrackingBuilt) {
    (local.*which).rise(amount);
    (process_gauges.*which).rise(amount);
  }
}

inline void lower_gauge(Gauges& local, Gauge Gauges::*which, std::int64_t amount = 1) noexcept {
  if constexpr (kTrackingBuilt) {
    (local.*which).now -= amount;
    (process_gauges.*which).now -= amount;
  }
}

}  // namespace tern::ch3
