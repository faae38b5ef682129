// Everything that is particular to one processor family, each with a portable fallback.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
// Compiles a function for wider vectors than every processor has. Call it only where
// has_wide_vectors() holds.
#define TERN_WIDE_VECTORS [[gnu::target("avx2")]]
#else
#define TERN_WIDE_VECTORS
#endif

namespace tern {

constexpr std::size_t kLine = 64;    // of the caches
constexpr std::size_t kPage = 4096;  // the smallest there is

// IEEE binary128.
#if defined(__x86_64__)
using Quad = __float128;
#else
using Quad = long double;
#endif

inline bool has_wide_vectors() noexcept {
#if defined(__x86_64__)
  __builtin_cpu_init();  // users may call MPI from a constructor that runs before libgcc's
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

// One pass of a spin loop.
inline void spin_pause() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Starts taking a cache line away from the other cores.
inline void prefetch_for_write(const void* address) noexcept {
#if defined(__x86_64__)
  // For baseline x86-64 the builtin emits a prefetch for reading.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

inline bool is_amd() noexcept {
#if defined(__x86_64__)
  __builtin_cpu_init();
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

// Copies to memory, past the caches. `to` is aligned to a cache line and has room for whole lines.
// Call finish_streaming() before the store that publishes it.
inline void copy_streaming(void* to, const void* from, std::size_t length) noexcept {
#if defined(__x86_64__)
  using Quarter [[gnu::vector_size(16), gnu::may_alias]] = long long;
  auto* target = static_cast<Quarter*>(to);
  const auto* source = static_cast<const char*>(from);
  const auto stream = [&](const char* line) {
#pragma GCC unroll 4
    for (std::size_t at = 0; at < kLine; at += sizeof(Quarter)) {
      Quarter quarter;
      std::memcpy(&quarter, line + at, sizeof quarter);
      asm volatile("movntdq %1, %0" : "=m"(*target++) : "x"(quarter));
    }
  };
  for (; length >= kLine; length -= kLine, source += kLine) stream(source);
  if (length == 0) return;
  char last[kLine]{};
  std::memcpy(last, source, length);
  stream(last);
#else
  std::memcpy(to, from, length);
#endif
}

// Instructions that do nothing, which Valgrind takes for a request of six words. Gives its answer,
// or else zero.
inline std::uintptr_t valgrind_request([[maybe_unused]] const std::uintptr_t* words) noexcept {
  std::uintptr_t answer = 0;
#if defined(__x86_64__)
  asm volatile(
      "rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
      : "+d"(answer)
      : "a"(words)
      : "cc", "memory");
#endif
  return answer;
}

// For code that runs before the C library can be called. Negative if it fails.
[[gnu::always_inline]] inline long bare_system_call([[maybe_unused]] long number,
                                                    [[maybe_unused]] long first,
                                                    [[maybe_unused]] long second = 0,
                                                    [[maybe_unused]] long third = 0) noexcept {
  long result = -1;
#if defined(__x86_64__)
  asm volatile("syscall"
               : "=a"(result)
               : "a"(number), "D"(first), "S"(second), "d"(third)
               : "rcx", "r11", "memory");
#endif
  return result;
}

// Streaming stores are not ordered by a release store alone.
inline void finish_streaming() noexcept {
#if defined(__x86_64__)
  asm volatile("sfence" : : : "memory");
#endif
}

}  // namespace tern
