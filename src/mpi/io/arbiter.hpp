// Stands in for a file's locks where they do not hold among all its processes: one lock for the
// whole file, and the shared pointer, in a window on rank 0. A process of another node gets its
// turn only while rank 0 makes progress.
#pragma once

#include <functional>
#include <mutex>

#include "comm/comm.hpp"
#include "datatype/layout.hpp"

namespace tern {
class Window;
}

namespace tern::io {

class Arbiter {
 public:
  struct Pointer {
    Count resets = 0;  // the collective calls that had set it when this value was stored
    Count value = 0;
  };

  // These two are collective.
  explicit Arbiter(Comm& comm);
  void close();
  ~Arbiter();

  // Runs the action while no other process or thread runs one. Callers give up the library lock.
  void in_turn(const std::function<void()>& action);
  // For such an action.
  Pointer load();
  void store(const Pointer& pointer);

 private:
  Ref<Window> window_;
  std::mutex threads_;  // a window's locks do not tell threads apart
};

}  // namespace tern::io
