#include "mpi/stream/stream.hpp"

#include <atomic>

#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/memory.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern {
namespace {

// A GPU rings no doorbell.
constexpr Nanoseconds kLongestSleep = 100 * kMicrosecond;

struct Attachment final : CommPart {
  explicit Attachment(Stream& stream) noexcept : stream(&stream) {}
  Ref<Stream> stream;
};

}  // namespace

Stream::Stream(gpu::Stream native)
    : gpu(&gpu::Gpu::of(native)),
      native(native),
      reached_(gpu->pinned.take(sizeof steps_over_)),
      released_(gpu->pinned.take(sizeof steps_over_)) {
  *reached_.words() = *released_.words() = 0;
}

Stream* Stream::of(const Comm& comm) noexcept {
  return comm.stream ? static_cast<Attachment&>(*comm.stream).stream.get() : nullptr;
}

void Stream::attach_to(Comm& comm) { comm.stream = std::make_unique<Attachment>(*this); }

void Stream::add(Holds holds, Step step) {
  if (holds == Holds::yes) ch3::fetch_gpu_sends();
  pending_.push_back(std::move(step));
  const auto number = static_cast<std::uint32_t>(steps_over_ + pending_.size());
  if (!linked()) {
    retain();
    ++gpu::held_streams;
    start_task();
  }
  try {
    const ch3::Unlocked unlocked;
    gpu->context->store(native, reached_.words(), number);
  } catch (...) {
    pending_.pop_back();
    throw;
  }
  const ch3::Unlocked unlocked;
  if (holds == Holds::yes) gpu->context->await(native, released_.words(), number);
}

void Stream::await_all() {
  if (gpu::held_streams == 0) return;
  ch3::wait_until([] { return gpu::held_streams == 0; },
                  [](ch3::Explanation& why) {
                    why.awaits("a GPU stream to get through its _enqueue calls", nullptr);
                  });
}

bool Stream::advance() noexcept {
  const std::uint32_t before = steps_over_;
  const std::uint32_t reached = gpu::load_word(reached_.words());
  while (steps_over_ != reached && pending_.front()()) {
    ++steps_over_;
    // Pairs with the GPU's wait, after which it reads what the step has received.
    std::atomic_ref(*released_.words()).store(steps_over_, std::memory_order_release);
    pending_.pop_front();
  }
  if (!pending_.empty()) {
    ch3::advance_tasks_at(now() + kLongestSleep);
    return steps_over_ != before;
  }
  stop_task();
  --gpu::held_streams;
  release();
  return true;
}

}  // namespace tern
