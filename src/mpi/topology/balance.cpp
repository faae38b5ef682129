#include "mpi/topology/balance.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>

namespace tern::mpi {
namespace {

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
    int rest = product;
    for (int prime = 2; prime <= rest / prime; ++prime) take_out(prime, rest);
    if (rest > 1) take_out(rest, rest);
    std::sort(divisors_.begin(), divisors_.end());
    extend(product);
  }

  [[nodiscard]] const std::vector<int>& best() const noexcept { return best_; }

 private:
  void take_out(int prime, int& rest) {
    const std::size_t coprime = divisors_.size();
    for (; rest % prime == 0; rest /= prime) {
      largest_prime_ = prime;
      const std::size_t start = divisors_.size() - coprime;
      for (std::size_t at = 0; at < coprime; ++at)
        divisors_.push_back(divisors_[start + at] * prime);
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): one level for each factor
  void extend(int rest) {
    const int left = count_ - static_cast<int>(chosen_.size());
    if (left == 1) {
      best_ = chosen_;
      best_.push_back(rest);
      best_spread_ = best_.back() - best_.front();
      return;
    }
    const int least = chosen_.empty() ? 1 : chosen_.back();
    auto candidate = std::partition_point(divisors_.begin(), divisors_.end(), [&](int divisor) {
      return power_fits(divisor, left, rest);
    });
    while (candidate != divisors_.begin() && *--candidate >= least) {
      const int factor = *candidate;
      if (rest % factor != 0) continue;
      // Every factor must be at most this for the spread to improve.
      const std::int64_t most = (chosen_.empty() ? factor : chosen_.front()) + best_spread_ - 1;
      if (most < largest_prime_ || power_fits(most, left - 1, rest / factor - 1)) return;
      chosen_.push_back(factor);
      extend(rest / factor);
      chosen_.pop_back();
    }
  }

  int count_;
  int largest_prime_ = 1;
  std::vector<int> divisors_{1};
  std::vector<int> chosen_;  // rising
  std::vector<int> best_;
  std::int64_t best_spread_ = INT_MAX;
};

}  // namespace

std::vector<int> balanced_factors(int product, int count) {
  // An int has at most 30 prime factors, so any further factors are 1.
  constexpr int kMostFactors = 31;
  const Search search(product, std::min(count, kMostFactors));
  std::vector<int> factors(search.best().rbegin(), search.best().rend());
  factors.resize(count, 1);
  return factors;
}

}  // namespace tern::mpi
