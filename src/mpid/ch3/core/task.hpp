// Work that progress drives, and what a wait waits for.
#pragma once

#include "util/clock.hpp"
#include "util/list.hpp"

namespace tern::ch3 {

class Context;

// A nonblocking collective, say.
class Task : public Link<Task> {
 public:
  // What must be held while it runs.
  enum class Needs : bool { channel, library };

  // Does what can be done without waiting, and says whether anything was. It may start transfers
  // and tasks, and may stop and destroy this task, but no other.
  virtual bool advance() noexcept = 0;

  // On that context's channel, which the caller holds.
  void start_task(const Context& context, Needs needs = Needs::channel) noexcept;
  // For one that has no context of its own. The caller holds the library.
  void start_task() noexcept;
  void stop_task() noexcept { unlink(); }

  void join(List<Task, Task>& running, Needs needs) noexcept {
    takes_library = needs == Needs::library;
    first_seen = 0;
    running.push_back(*this);
  }

  bool takes_library = false;
  // For progress/mismatch.cpp, which finds the collectives that have lasted long.
  Nanoseconds first_seen = 0;
  Nanoseconds next_comparison = 0;

 protected:
  ~Task() = default;
};

// A predicate, by reference. It must be cheap and free of side effects that matter if repeated;
// any thread may evaluate it.
class Condition {
 public:
  template <class F>
  Condition(const F& predicate) noexcept
      : predicate_(&predicate),
        call_([](const void* erased) { return (*static_cast<const F*>(erased))(); }) {}
  bool operator()() const { return call_(predicate_); }

 private:
  const void* predicate_;
  bool (*call_)(const void*);
};

}  // namespace tern::ch3
