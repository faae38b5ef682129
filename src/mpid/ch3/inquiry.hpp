// Noticing that mpiexec has asked what this rank is doing, with no signal handler and no thread.
//
// Waits and tests look at the launcher's socket now and then, where they have read the clock
// anyway, and a sleep ends when it is readable. Each thread that waits then answers for itself,
// since only it can tell which call it is in. A rank outside MPI does not answer.
#pragma once

#include "mpid/ch3/explanation.hpp"

namespace tern::ch3 {

// A thread that is waiting, or whose test has just failed.
struct Waiter {
  Explainer explain;
  bool testing = false;
  Nanoseconds since = 0;            // when the wait first read the clock
  Nanoseconds next_comparison = 0;  // of its collective with that of the ranks it waits for
};

struct Turn {
  int question;
  int threads;           // in the first answer to a question, how many will come; otherwise 0
  const Waiter* waiter;  // null in a call that is not held up
  Nanoseconds time;
};

// Composes and sends this thread's answer. It belongs to a layer that knows communicators.
inline void (*respondent)(const Turn&) = nullptr;

// Runs whenever the rank looks for a question, if it is not null.
inline void (*at_each_look)() noexcept = nullptr;

// The threads that are in a wait, counted while the library lock is in use.
inline int waiting_threads = 0;

void attend_to_launcher(Waiter& waiter, Nanoseconds time) noexcept;
// For a rank whose calls succeed at once. It answers only if no waiter has in the meantime.
void attend_to_launcher_in_passing(Nanoseconds time) noexcept;
// The launcher's socket is readable.
void expect_question() noexcept;

}  // namespace tern::ch3
