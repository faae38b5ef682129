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

#include "mpid/ch3/progress.hpp"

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

// As their namesakes in progress.hpp and transfer.hpp.
bool wait_until(Condition condition, Explainer explain, Nanoseconds deadline = kNever);
void wait(Request& request, Explainer explain);
void found_nothing(Explainer explain) noexcept;

// For a wait of which the name of the call says all that there is to say.
constexpr auto kNoExplanation = [](Explanation& /*why*/) {};

}  // namespace tern::ch3
