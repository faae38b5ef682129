// A word in shared memory on which the two ends of a rendezvous agree without a packet, and so
// without each other's help: whether it was matched or cancelled first, how its data moves, and who
// copies which part.
//
// The sender owns it. Each use has a new generation, so starting one writes nothing, and an end
// that comes late sees that its own is over. All accesses are sequentially consistent, so whoever
// sees that a run has ended sees its data.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <utility>

namespace tern::nemesis {

// A place in the sender's table and a generation. Zero is none.
using TicketId = std::uint32_t;
using TicketWord = std::atomic<std::uint64_t>;

constexpr int kTicketPlaceBits = 11;
constexpr std::uint32_t kTicketsPerRank = 1U << kTicketPlaceBits;

class Ticket {
 public:
  // The data is cut into at most this many units. Each end takes runs of them from its own side.
  static constexpr std::uint32_t kMostUnits = (1U << 16) - 1;
  enum class Side : bool { front, back };
  struct Run {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };
  enum class Copy : std::uint8_t { under_way, finished, streamed };

  Ticket(TicketWord* table, TicketId id) noexcept
      : word_(table[id % kTicketsPerRank]), generation_(id >> kTicketPlaceBits) {}

  // The receiver's and the sender's. At most one of the two succeeds.
  [[nodiscard]] bool match() const noexcept { return decide(kMatched); }
  [[nodiscard]] bool withdraw() const noexcept { return decide(kWithdrawn); }
  // For an RTS that has not been matched.
  [[nodiscard]] bool withdrawn() const noexcept { return read().generation == generation_; }
  // The receiver keeps nothing of a withdrawn send, so the ticket can be used again.
  void forget() const noexcept { change(kWithdrawn, kForgotten); }
  [[nodiscard]] bool forgotten() const noexcept { return read().state == kForgotten; }

  // After a match, the sender's and the receiver's. At most one of the two succeeds.
  [[nodiscard]] bool begin_stream() const noexcept { return change(kMatched, kStreaming); }
  [[nodiscard]] bool begin_copy() const noexcept { return change(kMatched, kCopying); }

  // Takes wish(left) of the units that nobody has. The run is empty if there are none.
  template <class Wish>
  Run take_run(Side side, std::uint32_t units, Wish wish) const noexcept {
    Run run;
    const bool taken = update([&](Fields& now) {
      const std::uint32_t left = units - now.front - now.back;
      if (now.generation != generation_ || now.state != kCopying || left == 0) return false;
      run.count = wish(left);
      run.first = side == Side::front ? now.front : units - now.back - run.count;
      now.move(side, run.count);
      return true;
    });
    return taken ? run : Run{};
  }
  void end_run(Side side) const noexcept { word_ ^= busy_bit(side); }
  // For a run that could not be copied. The receiver asks for all the data as a stream instead.
  void give_back(Side side, Run run, bool ask_for_stream) const noexcept {
    update([&](Fields& now) {
      now.move(side, -run.count);
      if (ask_for_stream) now.state = kStreaming;
      return true;
    });
  }
  // For an end that gives the transfer up: no further run is taken.
  void close() const noexcept {
    update([&](Fields& now) {
      now.state = kStreaming;
      return now.generation == generation_;
    });
  }
  [[nodiscard]] bool has_run_under_way() const noexcept {
    const Fields now = read();
    return now.generation == generation_ && now.busy != 0;
  }
  // Once the copy has begun.
  [[nodiscard]] Copy copy(std::uint32_t units) const noexcept {
    const Fields now = read();
    if (now.generation != generation_) return Copy::finished;
    if (now.state == kStreaming) return Copy::streamed;
    const bool finished = now.busy == 0 && std::uint32_t{now.front} + now.back == units;
    return finished ? Copy::finished : Copy::under_way;
  }

 private:
  enum State : std::uint8_t { kMatched, kWithdrawn, kForgotten, kStreaming, kCopying };

  struct Fields {
    // Starts a run, or undoes that.
    void move(Side side, std::uint32_t count) noexcept {
      (side == Side::front ? front : back) += count;
      busy ^= busy_flag(side);
    }

    std::uint16_t front = 0;  // units taken from each side
    std::uint16_t back = 0;
    std::uint32_t busy : 2 = 0;
    std::uint32_t state : kTicketPlaceBits - 2 = 0;
    std::uint32_t generation : 32 - kTicketPlaceBits = 0;
  };
  static_assert(sizeof(Fields) == 8);

  static constexpr std::uint32_t busy_flag(Side side) noexcept {
    return side == Side::front ? 1 : 2;
  }
  static std::uint64_t busy_bit(Side side) noexcept {
    return std::bit_cast<std::uint64_t>(Fields{.busy = busy_flag(side)});
  }
  [[nodiscard]] Fields read() const noexcept { return std::bit_cast<Fields>(word_.load()); }

  // Writes what edit(fields) leaves, unless it gives false.
  template <class Edit>
  bool update(Edit edit) const noexcept {
    for (std::uint64_t seen = word_;;) {
      auto fields = std::bit_cast<Fields>(seen);
      if (!edit(fields)) return false;
      if (word_.compare_exchange_weak(seen, std::bit_cast<std::uint64_t>(fields))) return true;
    }
  }
  // Nobody can go on to a later generation before this one is decided.
  bool decide(State state) const noexcept {
    return update([&](Fields& now) {
      const Fields before = std::exchange(now, {.state = state, .generation = generation_});
      return before.generation != generation_;
    });
  }
  bool change(State from, State to) const noexcept {
    return update([&](Fields& now) {
      const bool fits = now.generation == generation_ && now.state == from;
      now.state = to;
      return fits;
    });
  }

  TicketWord& word_;
  std::uint32_t generation_;
};

}  // namespace tern::nemesis
