#include "pm/event_loop.hpp"

#include <sys/signalfd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "util/error.hpp"

namespace tern::pm {
namespace {

// A freezer sends no signal. So the clock is read at least this often, and a much longer gap
// between two readings is taken for a suspension.
constexpr Nanoseconds kLongestSleep = 250 * kMillisecond;

}  // namespace

Nanoseconds awake_time() noexcept {
  static Nanoseconds last_reading = now();
  static Nanoseconds awake = last_reading;
  const Nanoseconds reading = now();
  const Nanoseconds gap = reading - std::exchange(last_reading, reading);
  return awake += gap > 2 * kLongestSleep ? kLongestSleep : gap;
}

void EventLoop::when_ready(int descriptor, short events, Handler handler) {
  descriptors_.push_back({descriptor, events, 0});
  handlers_.push_back(std::move(handler));
}

void EventLoop::at(Nanoseconds deadline, Handler handler) {
  if (deadline != kNever) deadlines_.emplace_back(deadline, std::move(handler));
}

void EventLoop::turn() {
  // Taken first, so that a handler that throws leaves nothing behind.
  std::vector<pollfd> descriptors = std::exchange(descriptors_, {});
  const auto handlers = std::exchange(handlers_, {});
  const auto deadlines = std::exchange(deadlines_, {});

  Nanoseconds first = kNever;
  for (const auto& [deadline, handler] : deadlines) first = std::min(first, deadline);
  const Nanoseconds delay = std::clamp<Nanoseconds>(first - awake_time(), 0, kLongestSleep);
  const timespec timeout{delay / kSecond, delay % kSecond};
  if (ppoll(descriptors.data(), descriptors.size(), first == kNever ? nullptr : &timeout, nullptr) <
      0) {
    if (errno == EINTR) return;
    fail_system("wait for events");
  }

  const Nanoseconds woken = awake_time();
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    if (descriptors[i].revents != 0) handlers[i]();
  }
  for (const auto& [deadline, handler] : deadlines) {
    if (deadline <= woken) handler();
  }
}

Signals::Signals(const std::vector<int>& numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  // An inherited SIG_IGN would pass on to the ranks, and for SIGCHLD would discard exit statuses.
  for (const int number : numbers) std::signal(number, SIG_DFL);
  queue_ = Descriptor(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!queue_) fail_system("watch for signals");
}

void Signals::watch(EventLoop& loop, std::function<void(int)> handler) const {
  loop.when_ready(queue_.get(), POLLIN, [this, handler = std::move(handler)] {
    signalfd_siginfo signal{};
    while (read(queue_.get(), &signal, sizeof signal) > 0) {
      handler(static_cast<int>(signal.ssi_signo));
    }
  });
}

}  // namespace tern::pm
