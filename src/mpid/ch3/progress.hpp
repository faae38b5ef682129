// Progress and the one wait primitive. Every function is called with the library lock held.
// A wait gives the lock up while it waits, so other threads may change any state meanwhile.
#pragma once

#include "util/clock.hpp"
#include "util/list.hpp"

namespace tern::ch3 {

// Work that progress drives: a nonblocking collective, say.
class Task : public Link<Task> {
 public:
  // Does what can be done without waiting, and says whether anything was. It may start transfers
  // and tasks, and may stop and destroy this task, but no other.
  virtual bool advance() noexcept = 0;

  void start_task() noexcept;
  void stop_task() noexcept { unlink(); }

  // For series.cpp, which finds the collectives that have lasted long.
  Nanoseconds first_seen = 0;
  Nanoseconds next_comparison = 0;

 protected:
  ~Task() = default;
};

// For looking only.
List<Task, Task>& running_tasks() noexcept;

// One pass over shared memory, the netmods that are due, and the tasks. Says whether anything
// happened.
bool progress() noexcept;

// A pass that looks everywhere, due or not.
bool progress_fully() noexcept;

// For a test or probe that found nothing after a pass: polls the netmods if they have waited a
// while, and yields if the host is crowded.
void found_nothing() noexcept;

// For a call that succeeded without waiting: counts as a pass towards the netmods' periods.
void count_pass() noexcept;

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

// Makes progress until the condition holds: spins, yields, then sleeps. A process that makes it
// true by a write to shared memory must then call notify(). False if the deadline passed first.
bool wait_until(Condition condition, Nanoseconds deadline = kNever);

// Makes progress until poll(2) reports one of `events`, or an error, on the descriptor. To wait
// on several, pass an epoll descriptor. False if the deadline passed first.
bool wait_for_descriptor(int descriptor, short events, Nanoseconds deadline = kNever);

}  // namespace tern::ch3
