#include "mpid/ch3/progress_thread.hpp"

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <utility>

#include "mpid/ch3/device.hpp"
#include "mpid/ch3/inquiry.hpp"
#include "mpid/ch3/lock.hpp"
#include "util/error.hpp"

namespace tern::ch3 {
namespace {

// The program is taken to be computing once it has made no call for this long.
constexpr timespec kNap{0, 500 * kMicrosecond};

// The thread that should be running. Any other ends.
pthread_t thread;
bool running = false;

void* make_progress(void* /*argument*/) {
  pthread_setname_np(pthread_self(), "tern-progress");
  const Locked locked;
  while (on_progress_thread()) {
    const std::uint64_t calls = calls_begun;
    {
      const Unlocked unlocked;
      nanosleep(&kNap, nullptr);
    }
    if (!on_progress_thread()) break;
    progress_fully();
    --waiting_threads;  // which the wait adds to
    wait_until([&] { return calls_begun != calls; });
    ++waiting_threads;
  }
  return nullptr;
}

}  // namespace

bool on_progress_thread() noexcept { return running && pthread_equal(thread, pthread_self()) != 0; }

void start_progress_thread() {
  if (running) return;
  stay_threaded();
  const Locked locked;  // which the caller may have had no need of
  // The program's signals are for its own threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int failure = pthread_create(&thread, nullptr, make_progress, nullptr);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (failure != 0) {
    errno = failure;
    fail_system("start the progress thread");
  }
  running = true;
}

void stop_progress_thread() noexcept {
  if (!std::exchange(running, false)) return;
  const pthread_t ending = thread;
  ++calls_begun;
  const Unlocked unlocked;
  pthread_join(ending, nullptr);
}

}  // namespace tern::ch3
