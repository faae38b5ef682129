#include "mpi/stream/stream.hpp"

#include <atomic>

#include "mpid/ch3/sleep.hpp"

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
  pending_.push_back(std::move(step));
  const auto number = static_cast<std::uint32_t>(steps_over_ + pending_.size());
  try {
    gpu->context->store(native, reached_.words(), number);
  } catch (...) {
    pending_.pop_back();
    throw;
  }
  if (pending_.size() == 1) {
    retain();
    ++gpu::held_streams;
    start_task();
  }
  if (holds == Holds::yes) gpu->context->await(native, released_.words(), number);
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
