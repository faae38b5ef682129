// A loan: one process's right to write to another's memory, which the lender can take back without
// the borrower's help. The borrower may be outside MPI, asleep or gone.
//
// The borrower says `writing` and then reads the state. The lender says `recalled` and then reads
// the use. Each needs a store-load barrier between its two steps, and the lender pays for both with
// membarrier(2). If both go on, a compare-and-swap of the state picks the winner, so neither waits.
#pragma once

#include <atomic>
#include <cstdint>

#include "mpid/nemesis/membarrier.hpp"

namespace tern::nemesis {

// Zeros say that nothing is lent.
class Loan {
 public:
  // These are for the borrower. It is `fenced` if membarriers do not reach it.
  void accept(bool fenced) noexcept {
    fenced_ = fenced;
    // Pairs with the acquire in take_back.
    state().store(held(), std::memory_order_release);
  }
  [[nodiscard]] bool ended() noexcept { return state().load() == State::none; }

  // If true, the memory may be written until leave(). False too while a recall is undecided.
  [[gnu::always_inline]] bool try_enter() noexcept {
    use().store(Use::writing, std::memory_order_relaxed);
    // Pairs with the membarrier in take_back, which makes it a full fence.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const State seen = state().load(std::memory_order_relaxed);
    if (seen == State::held) [[likely]] {
      return true;
    }
    if (seen == State::held_with_fences) {
      // Pairs with the fence in take_back.
      std::atomic_thread_fence(std::memory_order_seq_cst);
      if (state().load(std::memory_order_relaxed) == seen) return true;
    }
    leave();
    return false;
  }
  // As try_enter, but false only if the loan has ended.
  bool enter() noexcept {
    while (!try_enter()) {
      State seen = State::recalled;
      if (!state().compare_exchange_strong(seen, held()) && seen == State::none) return false;
    }
    return true;
  }
  // Pairs with the acquire in take_back: the lender sees all that was written.
  void leave() noexcept { use().store(Use::used, std::memory_order_release); }

  // The rest is for the lender. Whether the borrower has entered since the last call.
  bool was_used() noexcept {
    Use seen = Use::used;
    return use().compare_exchange_strong(seen, Use::unused) || seen == Use::writing;
  }

  // Ends the loan, unless the borrower is writing or in_use() says that something it has written is
  // still needed.
  template <class InUse>
  bool take_back(InUse in_use) noexcept {
    if (in_use()) return false;
    // Pairs with the release in accept.
    State before = state().load(std::memory_order_acquire);
    if (before == State::none) return true;
    if (!state().compare_exchange_strong(before, State::recalled)) return false;
    // Pairs with the fence in try_enter.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    // The acquire pairs with the release in leave.
    const bool idle = (before == State::held_with_fences || fence_other_processes()) &&
                      use().load(std::memory_order_acquire) != Use::writing && !in_use();
    State recalled = State::recalled;
    return state().compare_exchange_strong(recalled, idle ? State::none : before) && idle;
  }

 private:
  enum class State : std::uint8_t { none, held, held_with_fences, recalled };
  enum class Use : std::uint8_t { unused, writing, used };

  [[nodiscard]] State held() const noexcept {
    return fenced_ ? State::held_with_fences : State::held;
  }
  std::atomic_ref<State> state() noexcept { return std::atomic_ref(state_); }
  std::atomic_ref<Use> use() noexcept { return std::atomic_ref(use_); }

  State state_ = State::none;  // by both
  Use use_ = Use::unused;      // by the borrower; the lender turns `used` into `unused`
  bool fenced_ = false;        // by the borrower
};
static_assert(sizeof(Loan) == 3);

// A loan in shared memory, or else one of its own, which spares the latency path a test for null.
class LoanHandle {
 public:
  LoanHandle() = default;
  explicit LoanHandle(Loan& shared) noexcept : loan_(&shared) {}
  LoanHandle(const LoanHandle& other) noexcept { *this = other; }
  LoanHandle& operator=(const LoanHandle& other) noexcept {
    if (this == &other) return *this;
    own_ = other.own_;
    loan_ = other.loan_ == &other.own_ ? &own_ : other.loan_;
    return *this;
  }

  Loan& operator*() const noexcept { return *loan_; }
  Loan* operator->() const noexcept { return loan_; }

 private:
  Loan* loan_ = &own_;
  Loan own_;
};

}  // namespace tern::nemesis
