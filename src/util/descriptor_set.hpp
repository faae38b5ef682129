// A set of descriptors' numbers. It takes no lock and allocates nothing, so any thread may change
// it while another forks.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace tern {

// Relaxed throughout: only a forked child reads it, and the fork orders that.
class DescriptorSet {
 public:
  void insert(int number) noexcept {
    if (!fits(number)) return;
    words_[number / kBits].fetch_or(bit_of(number), std::memory_order_relaxed);
    int used = used_.load(std::memory_order_relaxed);
    while (used <= number / kBits &&
           !used_.compare_exchange_weak(used, number / kBits + 1, std::memory_order_relaxed)) {
    }
  }

  void erase(int number) noexcept {
    if (fits(number)) words_[number / kBits].fetch_and(~bit_of(number), std::memory_order_relaxed);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (int word = 0; word < used_.load(std::memory_order_relaxed); ++word) {
      for (auto bits = words_[word].load(std::memory_order_relaxed); bits != 0; bits &= bits - 1) {
        visit(word * kBits + std::countr_zero(bits));
      }
    }
  }

 private:
  static constexpr int kBits = 64;
  static constexpr int kMost = 1 << 20;  // the kernel's default for fs.nr_open

  static bool fits(int number) noexcept { return number >= 0 && number < kMost; }
  static std::uint64_t bit_of(int number) noexcept { return std::uint64_t{1} << number % kBits; }

  std::array<std::atomic<std::uint64_t>, kMost / kBits> words_{};
  std::atomic<int> used_ = 0;  // words that have ever had a bit
};

}  // namespace tern
