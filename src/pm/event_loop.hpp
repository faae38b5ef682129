// The loop that mpiexec and each proxy run. Before each turn, every object says what it waits for;
// nothing is remembered between turns. Objects are destroyed only between turns, but a handler may
// find that an earlier one has closed its descriptor.
#pragma once

#include <poll.h>

#include <functional>
#include <utility>
#include <vector>

#include "util/clock.hpp"
#include "util/descriptor.hpp"

namespace tern::pm {

// The launcher's clock, on which all its deadlines lie. It stands still while this process is
// stopped or frozen, so a job that a batch system has suspended has lost no time when it resumes.
Nanoseconds awake_time() noexcept;

class EventLoop {
 public:
  using Handler = std::function<void()>;

  void when_ready(int descriptor, short events, Handler handler);
  // Deadlines are handled after descriptors, so the handler should see if it is still wanted.
  void at(Nanoseconds deadline, Handler handler);
  // Sleeps until something is due, and runs the handlers of all that is.
  void turn();

 private:
  std::vector<pollfd> descriptors_;
  std::vector<Handler> handlers_;
  std::vector<std::pair<Nanoseconds, Handler>> deadlines_;
};

// Blocks the signals, which then arrive through a descriptor.
class Signals {
 public:
  explicit Signals(const std::vector<int>& numbers);
  void watch(EventLoop& loop, std::function<void(int)> handler) const;

 private:
  Descriptor queue_;
};

}  // namespace tern::pm
