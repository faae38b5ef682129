#include "mpi/topology/balance.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdint>

namespace tern::mpi {
namespace {

// An int has at most 30 prime factors, so any further factors are 1.
constexpr int kMostFactors = 31;

// Whether base to that power is at most `limit`.
bool power_fits(std::int64_t base, int exponent, std::int64_t limit) {
  std::int64_t power = 1;
  for (int step = 0; step < exponent && power <= limit; ++step) power *= base;
  return power <= limit;
}

// Branch and bound. It picks factors from the smallest up and tries the greatest candidate first,
// so the first choice that it finds with a given spread also wins the ties.
class Search {
 public:
  Search(int product, int count) : count_(count) {
    // No factor but the last exceeds the square root.
    const auto most = static_cast<int>(std::sqrt(product));
    divisors_.push_back(1);
    int rest = product;
    for (int prime = 2; prime <= most && prime * prime <= rest; prime += prime == 2 ? 1 : 2) {
      take_out(prime, rest, most);
    }
    if (rest > 1) take_out(rest, rest, most);
    std::sort(divisors_.begin(), divisors_.end());
    extend(0, product);
  }

  [[nodiscard]] int largest(int nth) const noexcept {
    return nth < count_ ? best_[count_ - 1 - nth] : 1;
  }

 private:
  void take_out(int prime, int& rest, int most) {
    for (std::size_t start = 0; rest % prime == 0; rest /= prime) {
      largest_prime_ = prime;
      for (const std::size_t end = divisors_.size(); start < end; ++start) {
        const int divisor = divisors_[start] * prime;
        if (divisor <= most) divisors_.push_back(divisor);
      }
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): one level for each factor
  void extend(int chosen, int rest) {
    const int left = count_ - chosen;
    if (left == 1) {
      chosen_[chosen] = rest;
      std::copy_n(chosen_.begin(), count_, best_.begin());
      best_spread_ = rest - chosen_[0];
      return;
    }
    const int least = chosen == 0 ? 1 : chosen_[chosen - 1];
    const int* candidate =
        std::partition_point(divisors_.begin(), divisors_.end(),
                             [&](int divisor) { return power_fits(divisor, left, rest); });
    while (candidate != divisors_.begin() && *--candidate >= least) {
      const int factor = *candidate;
      if (rest % factor != 0) continue;
      // Every factor must be at most this for the spread to improve.
      const std::int64_t most = (chosen == 0 ? factor : chosen_[0]) + best_spread_ - 1;
      if (most < largest_prime_ || power_fits(most, left - 1, rest / factor - 1)) return;
      chosen_[chosen] = factor;
      extend(chosen + 1, rest / factor);
    }
  }

  int count_;
  int largest_prime_ = 1;
  SmallVector<int, 128> divisors_;
  std::array<int, kMostFactors> chosen_;  // rising
  std::array<int, kMostFactors> best_;
  std::int64_t best_spread_ = INT_MAX;
};

}  // namespace

Factors balanced_factors(int product, int count) {
  const Search search(product, std::min(count, kMostFactors));
  Factors factors;
  for (int nth = 0; nth < count; ++nth) factors.push_back(search.largest(nth));
  return factors;
}

}  // namespace tern::mpi
