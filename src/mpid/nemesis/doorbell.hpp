// Sleeping and waking, without a lost wake-up and without a fence on the fast path.
//
// A waker publishes its work and then reads the sleeper's state. A sleeper publishes `asleep` and
// then looks for work. Each needs a store-load barrier between its two steps. While a process
// says `fenced`, wakers use their own. While it says `fast` they use none, and it pays for them
// with membarrier(2) when it next sleeps. It says `fast` only after staying awake for a while, so
// a process that sleeps often does not keep interrupting the other cores.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "mpid/nemesis/segment.hpp"
#include "util/clock.hpp"

namespace tern::nemesis {

enum class WakeState : std::uint32_t { fenced, fast, asleep, away, never };

// This process's side: its states, and the socket it is woken by. All channels share it, so any
// thread may call it, but only one at a time may sleep.
class Doorbell {
 public:
  Doorbell(const Segment& segment, std::uint64_t job);

  [[nodiscard]] int descriptor() const noexcept { return socket_.get(); }
  [[nodiscard]] bool hears_membarriers() const noexcept { return registered_; }

  // A state in a link's memory, which mirrors the one in the segment.
  void add_state(std::atomic<WakeState>& state);
  void remove_state(std::atomic<WakeState>& state) noexcept;

  // After this, look for work once more; then sleep or not; then call announce_awake.
  void announce_sleep() noexcept;
  // The same for a helper thread. The rank goes on wanting its CPU.
  void announce_absence() noexcept;
  void announce_awake() noexcept;
  void drain() const noexcept;
  // Call now and then while awake.
  void consider_going_fast() noexcept;
  // Whether some sender cannot ring, as from another network namespace.
  [[nodiscard]] bool unreachable() const noexcept;

  // Rings a rank of the segment that has just been marked awake.
  void ring(int rank, WakeState was) const noexcept;

  // A helper thread has a socket of its own, on which each datagram names a channel.
  [[nodiscard]] Descriptor open_for_summons() const noexcept;
  void summon(int rank, int channel) const noexcept;
  // Sequentially consistent, but what is sent to a new helper it reads only a millisecond later.
  void set_patience(Nanoseconds patience) const noexcept {
    segment_.state(segment_.own_rank()).patience = static_cast<std::int32_t>(patience);
  }
  [[nodiscard]] Nanoseconds patience_of(int rank) const noexcept {
    return segment_.state(rank).patience;
  }

 private:
  void announce(WakeState state) noexcept;
  [[nodiscard]] bool send_byte(const char* purpose, int rank, char byte) const noexcept;
  void set_states(WakeState state) noexcept;

  const Segment& segment_;
  std::uint64_t job_;
  Descriptor socket_;
  bool registered_;      // to receive membarriers
  std::mutex changing_;  // guards the rest; state_ may be read without it, as a hint
  std::vector<std::atomic<WakeState>*> link_states_;
  std::atomic<WakeState> state_ = WakeState::fenced;
  Nanoseconds awake_since_ = now();
};

// The means to wake one other process.
class Waker {
 public:
  Waker() = default;
  // A rank of the segment.
  Waker(const Segment& segment, const Doorbell& doorbell, int rank) noexcept
      : state_(&segment.state(rank).wake), doorbell_(&doorbell), target_(rank) {}
  // The other end of a link.
  Waker(std::atomic<WakeState>& state, int socket) noexcept : state_(&state), target_(socket) {}

  // Call after publishing something that the process may be waiting for.
  void notify() const noexcept {
    // Pairs with the membarrier in Doorbell::announce, which makes it a full fence.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (state_->load(std::memory_order_relaxed) != needs_no_fence) [[unlikely]] {
      fence_and_notify();
    }
  }

  // `fast`, once this process has registered to receive others' membarriers.
  static inline WakeState needs_no_fence = WakeState::never;

 private:
  [[gnu::noinline]] void fence_and_notify() const noexcept;

  std::atomic<WakeState>* state_ = nullptr;
  const Doorbell* doorbell_ = nullptr;
  int target_ = -1;
};

}  // namespace tern::nemesis
