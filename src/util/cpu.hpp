// Everything that is particular to one processor family, each with a portable fallback.
#pragma once

#if defined(__x86_64__)
// Compiles a function for wider vectors than every processor has. Call it only where
// has_wide_vectors() holds.
#define TERN_WIDE_VECTORS [[gnu::target("avx2")]]
#else
#define TERN_WIDE_VECTORS
#endif

namespace tern {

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

}  // namespace tern
