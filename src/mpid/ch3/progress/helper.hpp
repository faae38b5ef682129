// The thread that makes progress while the program is outside MPI. It is started by the first call
// that leaves work behind, and is asleep but for two causes: the watch has run out, or a neighbour
// has summoned it.
//
// It then takes the whole library, and makes passes until nothing moves. If work remains it goes on
// duty: it sleeps as a waiting rank does, until a message wakes it. The program's next call
// relieves it, without waking it. It never spins, and never runs the user's code.
#pragma once

#include <pthread.h>

#include <vector>

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

class Helper {
 public:
  explicit Helper(Device& device) noexcept : device_(device) {}

  // These two are for the holder of the library. It starts only between them.
  void allow() noexcept;
  void stop() noexcept;
  // Unless it runs, or may not. The caller holds any channel.
  [[gnu::noinline]] void start() noexcept;
  // Relaxed: a hint, which start() confirms.
  [[nodiscard]] bool awaits_start() const noexcept {
    return state_.load(std::memory_order_relaxed) == State::allowed;
  }

  // At the end of a call, for the channels whose work may have begun or ended.
  void take_news(ChannelSet channels) noexcept;
  // At the start of a call: for one that has found the gate barred, or that holds a lock.
  void make_way() noexcept;
  void relieve() noexcept;
  // In the child of a fork, which has no such thread and must leave its parent's timer alone.
  void forget() noexcept;

 private:
  enum class State : std::uint8_t { forbidden, allowed, running };

  bool open() noexcept;
  void close() noexcept;
  void run() noexcept;
  ChannelSet read_summons() noexcept;
  bool take_library() noexcept;
  void give_library_back() noexcept;
  [[nodiscard]] bool is_wanted_out() const noexcept;
  bool make_passes() noexcept;
  bool visit_in_gpu_context() noexcept;
  bool visit() noexcept;
  bool go_on_duty(bool has_work) noexcept;
  bool listen_to(int descriptor) noexcept;
  void leave_duty() noexcept;
  void adapt_patience(bool was_of_use) noexcept;

  Device& device_;
  std::atomic<State> state_ = State::forbidden;
  std::mutex starting_;
  pthread_t thread_{};
  Descriptor timer_;
  Descriptor summons_;
  Descriptor events_;  // those two, and on duty whatever brings messages

  // Held through a visit while locks are not in use, and otherwise for relief.
  std::mutex visiting_;
  bool holds_locks_ = false;
  std::vector<pollfd> watched_;  // on duty
  bool hears_doorbell_ = false;
  int vain_wake_ups_ = 0;  // in a row
  Nanoseconds patience_ = 0;
};

}  // namespace tern::ch3
