#include "gpu/gpu.hpp"

#include <sched.h>

#include <atomic>

#include "gpu/watch.hpp"
#include "util/cpu.hpp"
#include "util/error.hpp"
#include "util/lasting.hpp"

namespace tern::gpu {
namespace {

// A failed stream never stores its ticket, so now and then the driver is asked.
constexpr unsigned kLooksPerCheck = 1024;

Gpu& gpu_named(ContextName name) {
  // Never destroyed: CUDA may be gone by then. That of a context that was reset is just unused.
  auto& gpus = lasting<std::map<std::uint64_t, Gpu>>();
  if (const auto known = gpus.find(name.number); known != gpus.end()) return known->second;
  return gpus.try_emplace(name.number, driver()->open(name)).first->second;
}

}  // namespace

std::uint32_t load_word(std::uint32_t* word) noexcept {
  // Pairs with the fence that Context::store puts before the word.
  return std::atomic_ref(*word).load(std::memory_order_acquire);
}

Gpu& Gpu::of(const Allocation& allocation) { return gpu_named(driver()->context_of(allocation)); }

Gpu& Gpu::of(Stream stream) { return gpu_named(driver()->context_of(stream)); }

Gpu* Gpu::current() {
  const ContextName name = driver() != nullptr ? driver()->current_context() : ContextName{};
  return name.handle != nullptr ? &gpu_named(name) : nullptr;
}

Gpu::Gpu(std::unique_ptr<Context> opened)
    : OpenContext(std::move(opened)),
      id(context->gpu_id()),
      stream(context->make_stream()),
      counter_(pinned.take(sizeof(Ticket))) {
  *counter_.words() = 0;
}

Ticket Gpu::mark() {
  context->store(stream, counter_.words(), last_ticket_ + 1);
  return ++last_ticket_;
}

bool Gpu::passed(Ticket ticket) {
  if (static_cast<std::int32_t>(load_word(counter_.words()) - ticket) >= 0) return true;
  if (++looks_ % kLooksPerCheck == 0 && held_streams == 0) context->check(stream);
  return false;
}

void Gpu::wait(Ticket ticket) {
  while (!passed(ticket)) {
    spin_pause();
    if (looks_ % kLooksPerCheck != 0) continue;
    context->check(stream);
    sched_yield();  // ranks may outnumber the CPUs
  }
}

void Gpu::settle() noexcept try { wait(mark()); } catch (const std::exception&) {
  // A context that has failed runs nothing more.
}

bool Gpu::has_kernel(const Reduction& reduction) {
  if (const auto known = kernels_.find(reduction); known != kernels_.end()) return known->second;
  return idle() && kernels_.emplace(reduction, context->load_kernel(reduction)).first->second;
}

}  // namespace tern::gpu
