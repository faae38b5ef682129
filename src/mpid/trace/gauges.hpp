// How much is waiting in the device's queues, for each context and in all.
#pragma once

#include <array>
#include <cstdint>

namespace tern::ch3 {

#ifdef TERN_WITHOUT_TRACKING
constexpr bool kTrackingBuilt = false;
#else
constexpr bool kTrackingBuilt = true;
#endif

struct Gauge {
  void rise(std::int64_t amount) noexcept {
    now += amount;
    if (!kTrackingBuilt || now <= recent_peak) return;
    recent_peak = now;
    if (now > peak) [[unlikely]] {
      peak = now;
    }
  }

  std::int64_t now = 0;
  std::int64_t peak = 0;         // since the start
  std::int64_t recent_peak = 0;  // since MPI_T last lowered it to `now`
};

// The library's own messages count too.
struct Gauges {
  // The peaks may have come at different times, so their sum is an upper bound.
  void add(const Gauges& other) noexcept {
    for (Gauge Gauges::*const which :
         {&Gauges::posted, &Gauges::unexpected, &Gauges::unexpected_bytes, &Gauges::rendezvous,
          &Gauges::rendezvous_bytes, &Gauges::held_sends}) {
      (this->*which).now += (other.*which).now;
      (this->*which).peak += (other.*which).peak;
      (this->*which).recent_peak += (other.*which).recent_peak;
    }
  }

  Gauge posted;            // receives that await a message
  Gauge unexpected;        // messages that await a receive, those with only an RTS included
  Gauge unexpected_bytes;  // the data that those hold in private memory
  Gauge rendezvous;        // the RTSs among them, whose data is still at the sender
  Gauge rendezvous_bytes;
  Gauge held_sends;  // sends that wait for room on their way, or for credits
};

// One context's, which move the totals of its channel with them.
struct ContextGauges : Gauges {
  void raise(Gauge Gauges::*which, std::int64_t amount = 1) noexcept {
    (this->*which).rise(amount);
    if constexpr (kTrackingBuilt) (totals->*which).rise(amount);
  }
  void lower(Gauge Gauges::*which, std::int64_t amount = 1) noexcept {
    (this->*which).now -= amount;
    if constexpr (kTrackingBuilt) (totals->*which).now -= amount;
  }

  Gauges* totals = nullptr;
};

}  // namespace tern::ch3
