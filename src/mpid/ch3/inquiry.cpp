#include "mpid/ch3/inquiry.hpp"

#include <algorithm>

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/followers.hpp"
#include "mpid/ch3/progress_thread.hpp"

namespace tern::ch3 {
namespace {

constexpr Nanoseconds kLookPeriod = 50 * kMillisecond;
// How long threads go on answering a question.
constexpr Nanoseconds kQuestionLife = kSecond;

Nanoseconds next_look = 0;
int question = 0;  // none
Nanoseconds noticed = 0;
bool answered = false;

void look(Nanoseconds time) noexcept {
  if (time < next_look) return;
  next_look = time + kLookPeriod;
  if (at_each_look != nullptr) at_each_look();
  if (const int asked = engine().launcher.take_question(); asked != 0) {
    question = asked;
    noticed = time;
    answered = false;
    wake_all_followers();
  } else if (answered && time - noticed > kQuestionLife) {
    question = 0;
  }
}

// Not marked cold: the caller's code would move out of the entry point that a backtrace looks for.
[[gnu::noinline]] void answer(const Waiter* waiter, Nanoseconds time) noexcept {
  if (on_progress_thread()) return;
  thread_local int last_answered = 0;
  if (std::exchange(last_answered, question) == question || respondent == nullptr) return;
  const bool counted = waiter != nullptr && !waiter->testing;
  const int threads = std::max(waiting_threads + (counted ? 0 : 1), 1);
  try {
    respondent({question, std::exchange(answered, true) ? 0 : threads, waiter, time});
  } catch (const std::exception& error) {
    warn("rank {} cannot tell mpiexec what it is doing: {}", engine().job.rank, error.what());
  }
}

}  // namespace

void attend_to_launcher(Waiter& waiter, Nanoseconds time) noexcept {
  if (waiter.since == 0) waiter.since = time;
  look(time);
  if (question != 0) answer(&waiter, time);
}

void attend_to_launcher_in_passing(Nanoseconds time) noexcept {
  if (engine().tuning.busy_poll_interval == kNever) return;
  look(time);
  if (question != 0 && !answered && time - noticed >= kLookPeriod) answer(nullptr, time);
}

void expect_question() noexcept { next_look = 0; }

}  // namespace tern::ch3
