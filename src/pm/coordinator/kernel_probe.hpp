// Tells a host whose processes are suspended from one that is lost. A kernel accepts or refuses a
// connection by itself, and either is an answer.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "pm/line_stream.hpp"

namespace tern::pm {

class KernelProbe {
 public:
  // Takes the proxy's "location".
  explicit KernelProbe(Message location);

  // Asks, unless it is asking already. The handler runs if the kernel answers.
  void watch(EventLoop& loop, const EventLoop::Handler& answered);
  // Only between turns of the loop.
  void stop() {
    asking_ = false;
    calls_.clear();
  }

 private:
  void ask();

  Message location_;
  bool asking_ = false;
  bool answered_at_once_ = false;
  std::vector<Descriptor> calls_;
};

}  // namespace tern::pm
