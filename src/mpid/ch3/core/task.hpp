// Work that progress drives, and what a wait waits for.
//
// A task that has been started is ready or waiting. Every pass advances the ready ones, so one that
// must poll just stays ready. One that waits costs nothing until what it waits for wakes it.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "util/clock.hpp"
#include "util/list.hpp"

namespace tern::ch3 {

class Context;
class Task;
class Tasks;
struct Request;

// Something that tasks wait for. Their channel guards it.
class Event {
 public:
  // Wakes all that wait for it now.
  void signal() noexcept;

 private:
  friend class Task;
  struct Waiter : Link<> {
    Task* task;
  };
  List<Waiter> waiters_;
};

// A nonblocking collective, say. It is linked from its start to its stop.
class Task : public Link<Task> {
 public:
  // What it must have to run. Each includes those before it.
  enum class Needs : std::uint8_t {
    channel,
    library,
    program_thread,  // since it calls the user's code
  };

  // Does what can be done without blocking, and says whether anything was. It may start transfers
  // and tasks, and may stop and destroy this task.
  virtual bool advance() noexcept = 0;

  // On that context's channel, which the caller holds.
  void start_task(const Context& context, Needs needs = Needs::channel) noexcept;
  // For one that has no context of its own. The caller holds the library.
  void start_task() noexcept;
  // Starts it, or wakes it if it has been started.
  void join(Tasks& tasks, Needs needs) noexcept;
  void stop_task() noexcept;

  // Each of these replaces any earlier wait. The first lasts until wake() or hand_over().
  void suspend() noexcept;
  void wait_for(Event& event) noexcept;
  // Until it is complete. The task moves to that request's channel, which the caller holds.
  void wait_for(Request& request) noexcept;
  // Does nothing to one that has not been started.
  void wake() noexcept;

  // The same for a thread that does not hold the channel. The task must not be destroyed, move
  // or be handed over again before was_handed_over() has said so, which it does once.
  void hand_over(Tasks& tasks) noexcept;
  bool was_handed_over() noexcept { return std::exchange(handed_over_, false); }

  [[nodiscard]] Needs needs() const noexcept { return needs_; }

  // For progress/mismatch.cpp, which finds the collectives that have lasted long.
  Nanoseconds first_seen = 0;
  Nanoseconds next_comparison = 0;

 protected:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() = default;

 private:
  friend class Tasks;
  void enter(Tasks& tasks) noexcept;
  void leave_lists() noexcept;

  Tasks* tasks_ = nullptr;
  Event::Waiter waiter_{{}, this};
  Task* next_handed_over_ = nullptr;
  Needs needs_ = Needs::channel;
  bool waiting_ = false;
  bool handed_over_ = false;
};

// One channel's.
class Tasks {
 public:
  // Whether none is unfinished, be it ready or waiting.
  [[nodiscard]] bool empty() const noexcept { return count_ == 0; }
  // Whether a pass has any to advance.
  [[nodiscard]] bool any_due() const noexcept {
    return count_ != 0 && (!ready_.empty() || any_handed_over());
  }
  // Any thread may ask. Sequentially consistent, as is the store in hand_over.
  [[nodiscard]] bool any_handed_over() const noexcept { return handed_over_ != nullptr; }

  void wake_handed_over() noexcept;
  // The most that a ready one needs.
  [[nodiscard]] Task::Needs needs_of_ready() noexcept;
  // Advances those that are ready now, once each. Says whether any did something or was woken.
  // It passes over those that need more than that.
  bool advance_ready(Task::Needs most = Task::Needs::program_thread) noexcept;
  // Whether any that is ready can do without the program's threads.
  [[nodiscard]] bool any_polls() noexcept;

  // For looking only.
  template <class Visit>
  void for_each(Visit visit) {
    for (List<Task, Task>* const list : {&waiting_, &ready_, &this_turn_}) {
      for (Task& task : *list) visit(task);
    }
  }

 private:
  friend class Task;

  long count_ = 0;
  List<Task, Task> ready_;
  List<Task, Task> this_turn_;  // ready ones that advance_ready has yet to reach
  List<Task, Task> waiting_;
  std::atomic<Task*> handed_over_ = nullptr;  // a stack
  bool woken_ = false;                        // any, since the turn began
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
