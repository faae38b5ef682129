#include "mpid/ch3/progress/thread.hpp"

#include <pthread.h>

#include "mpid/ch3/progress/pass.hpp"
#include "mpid/ch3/progress/wait.hpp"
#include "util/own_threads.hpp"

namespace tern::ch3 {

namespace {

// The program is taken to be computing once it has made no call for this long.
constexpr timespec kComputingAfter{0, 500 * kMicrosecond};

void* make_progress(void* argument) {
  Device& device = *static_cast<Device*>(argument);
  Locks& locks = device.locks;
  locks.enter(kLibrary);
  while (device.on_progress_thread()) {
    const std::uint64_t turns = locks.turns;
    {
      const Released released(locks, Released::Waiters::tell);
      nanosleep(&kComputingAfter, nullptr);
    }
    if (!device.on_progress_thread()) break;
    make_full_passes(device);
    await(
        device, [&] { return locks.turns != turns; }, kNoExplanation, kNever);
  }
  locks.leave();
  return nullptr;
}

}  // namespace

void start_progress_thread(Device& device) {
  if (device.progress_thread) return;
  serialize_calls(device);
  device.progress_thread = start_own_thread("tern-progress", make_progress, &device);
  if (!device.progress_thread) fail_system("start the progress thread");
}

void stop_progress_thread(Device& device) noexcept {
  const std::optional<pthread_t> ending = std::exchange(device.progress_thread, std::nullopt);
  if (!ending) return;
  ++device.locks.turns;
  const Released released(device.locks, Released::Waiters::tell);
  pthread_join(*ending, nullptr);
}

}  // namespace tern::ch3
