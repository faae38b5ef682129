// How a wait says what it is for, in mpiexec's report of a stuck job. The report names the MPI call
// by itself. An explainer runs only when mpiexec asks, on the waiting thread and with the library
// lock held; it must not wait or make progress.
//
//   wait_until(granted, [&](Explanation& why) { why.awaits("an exclusive lock", &comm, target); });
//
// A request that stands for an operation is explained by Operation::explain.
#pragma once

#include <concepts>
#include <string_view>

#include "util/clock.hpp"

namespace tern::ch3 {

class Context;
struct Request;

// The wait ends when everything mentioned has happened. Ranks are the context's.
class Explanation {
 public:
  static constexpr int kNoRank = -1;
  static constexpr int kSomeRank = -2;  // one of the context's, but nothing says which

  // A request that is complete adds nothing.
  virtual void awaits(const Request& request) = 0;
  // Shown as "waits for <what> from rank <rank> on <context's name>". Give the rank only if the
  // wait cannot end until that rank has left whatever call it may be blocked in.
  virtual void awaits(std::string_view what, const Context* context = nullptr,
                      int rank = kNoRank) = 0;
  // What a receive would match, wildcards included.
  virtual void awaits_message(const Context& context, int source, int tag) = 0;
  // That rank's part in the blocking collective that is under way on the context.
  virtual void awaits_collective(const Context& context, int rank) = 0;
  // The wait ends with any one of them instead.
  virtual void any_will_do() = 0;

 protected:
  ~Explanation() = default;
};

// A function of an Explanation, by reference.
class Explainer {
 public:
  template <std::invocable<Explanation&> F>
  Explainer(const F& function) noexcept
      : function_(&function),
        call_([](const void* erased, Explanation& why) { (*static_cast<const F*>(erased))(why); }) {
  }
  void operator()(Explanation& why) const { call_(function_, why); }

 private:
  const void* function_;
  void (*call_)(const void*, Explanation&);
};

// A thread that is waiting, or whose test has just failed.
struct Waiter {
  Explainer explain;
  bool testing = false;
  Nanoseconds since = 0;            // when the wait first read the clock
  Nanoseconds next_review = 0;      // if it holds only its own channel
  Nanoseconds next_comparison = 0;  // of its collective with that of the ranks it waits for
};

// One thread's turn to answer mpiexec.
struct Turn {
  int question;
  int threads;           // in the first answer to a question, how many will come; otherwise 0
  const Waiter* waiter;  // null in a call that is not held up
  Nanoseconds time;
};

// What the layers that know communicators do for mpiexec. Either may be null.
struct LauncherHooks {
  void (*respond)(const Turn&) = nullptr;     // composes and sends this thread's answer
  void (*at_each_look)() noexcept = nullptr;  // runs whenever the rank looks for a question
  // Hears that a send has failed after its call returned. It may end the job.
  void (*lost_send)(const Context& context, int error) noexcept = nullptr;
};

// For a wait of which the name of the call says all that there is to say.
constexpr auto kNoExplanation = [](Explanation& /*why*/) {};

}  // namespace tern::ch3
