#include "mpid/ch3/progress/inquiry.hpp"

#include <algorithm>

#include "mpid/ch3/progress/followers.hpp"

namespace tern::ch3 {

namespace {

constexpr Nanoseconds kLookPeriod = 50 * kMillisecond;
// How long threads go on answering a question.
constexpr Nanoseconds kQuestionLife = kSecond;

void look_for_question(Device& device, Nanoseconds time) noexcept {
  Inquiry& inquiry = device.inquiry;
  listen_to_launcher(device, time);
  if (!inquiry.open) return;
  if (inquiry.unread != 0) {
    inquiry.question = std::exchange(inquiry.unread, 0);
    inquiry.noticed = time;
    inquiry.answered = false;
    wake_all(device, Role::follower);
    wake_all(device, Role::resting_poller);
    wake_sleeper(device);
  } else if (inquiry.answered && time - inquiry.noticed > kQuestionLife) {
    inquiry.question = 0;
    inquiry.open = false;
  }
}

// Not marked cold: the caller's code would move out of the entry point that a backtrace looks for.
[[gnu::noinline]] void answer(Device& device, const Waiter* waiter, Nanoseconds time) noexcept {
  if (device.on_progress_thread()) return;
  const int question = device.inquiry.question;
  thread_local int last_answered = 0;
  if (std::exchange(last_answered, question) == question || device.hooks.respond == nullptr) return;
  const bool counted = waiter != nullptr && !waiter->testing;
  const int threads = std::max(waiting_threads(device) + (counted ? 0 : 1), 1);
  const bool first = !std::exchange(device.inquiry.answered, true);
  try {
    device.hooks.respond({question, first ? threads : 0, waiter, time});
  } catch (const std::exception& error) {
    warn("rank {} cannot tell mpiexec what it is doing: {}", device.job.rank, error.what());
  }
}

}  // namespace

void listen_to_launcher(Device& device, Nanoseconds time) noexcept {
  Inquiry& inquiry = device.inquiry;
  if (time < inquiry.next_look) return;
  inquiry.next_look = time + kLookPeriod;
  // It is set only while calls are serial.
  if (device.hooks.at_each_look != nullptr) device.hooks.at_each_look();
  if (const int asked = device.launcher.take_question(); asked != 0) {
    inquiry.unread = asked;
    inquiry.open = true;
  }
}

void attend_to_launcher(Device& device, const Waiter& waiter, Nanoseconds time) noexcept {
  look_for_question(device, time);
  if (device.inquiry.question != 0) answer(device, &waiter, time);
}

void attend_to_launcher_in_passing(Device& device, Nanoseconds time) noexcept {
  look_for_question(device, time);
  const Inquiry& inquiry = device.inquiry;
  if (inquiry.question != 0 && !inquiry.answered && time - inquiry.noticed >= kLookPeriod) {
    answer(device, nullptr, time);
  }
}

}  // namespace tern::ch3
