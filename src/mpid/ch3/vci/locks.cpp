#include "mpid/ch3/vci/locks.hpp"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "gpu/watch.hpp"
#include "util/cpu.hpp"

namespace tern::ch3 {

namespace {

// A thread that gives its CPU up gives its claim up too, or every turn would need a switch of
// threads; but not once it has waited this long.
constexpr Nanoseconds kLongestOvertaking = kMillisecond;
// Taking a bias away costs some microseconds. One that lasted less than this was not worth it, and
// the next takes a longer streak.
constexpr Nanoseconds kWorthwhileBias = 200 * kMicrosecond;
constexpr int kShortestStreak = 64;
constexpr int kLongestStreak = 1 << 16;

bool private_membarrier(int command) noexcept {
  return syscall(SYS_membarrier, command, 0, 0) == 0;
}

void give_way(long rounds) noexcept {
  constexpr int kYields = 2000;
  constexpr timespec kNap{0, 50 * kMicrosecond};
  rounds < kYields ? sched_yield() : nanosleep(&kNap, nullptr);
}

bool has_departed(const Caller& owner, int channel) noexcept {
  // Pairs with the releases of `holding`.
  return (owner.holding.load(std::memory_order_acquire) & only_channel(channel)) == 0;
}

void await_departure(const Caller& owner, int channel) noexcept {
  constexpr int kSpins = 64;
  for (long rounds = 0; !has_departed(owner, channel); ++rounds) {
    rounds < kSpins ? spin_pause() : give_way(rounds - kSpins);
  }
}

// Relaxed: only this thread writes it.
ChannelSet held_by_bias() noexcept {
  const Caller* const caller = this_thread.caller;
  return caller != nullptr ? caller->holding.load(std::memory_order_relaxed) : 0;
}

bool postpone_destruction(const Disposable& object) noexcept {
  if (Locks::holds(kLibrary)) return false;
  object.put_on(this_thread.doomed);
  return true;
}

}  // namespace

void Locks::Lock::take() noexcept {
  constexpr int kSpins = 32;
  if (!claimed.load(std::memory_order_relaxed) && try_take()) return;
  Nanoseconds since = 0;
  bool has_claim = false;
  for (long rounds = 0;; ++rounds) {
    for (int spins = 0; spins < kSpins; ++spins) {
      has_claim = has_claim || (!claimed.load(std::memory_order_relaxed) &&
                                !claimed.exchange(true, std::memory_order_relaxed));
      if (has_claim && !held.load(std::memory_order_relaxed) && try_take()) {
        return claimed.store(false, std::memory_order_relaxed);
      }
      spin_pause();
    }
    if (since == 0) since = now();
    if (has_claim && now() - since < kLongestOvertaking) {
      has_claim = false;
      claimed.store(false, std::memory_order_relaxed);
    }
    give_way(rounds);
  }
}

// Without memory for a record, a thread goes on without a bias.
void Locks::register_caller() noexcept {
  static const pthread_key_t at_thread_exit = [] {
    pthread_key_t key = 0;
    pthread_key_create(&key, [](void* locks) {
      --static_cast<Locks*>(locks)->callers_;
      std::exchange(this_thread.caller, nullptr)->taken = false;
    });
    return key;
  }();
  Caller* caller = all_callers_;
  while (caller != nullptr && caller->taken.exchange(true)) caller = caller->next;
  if (caller == nullptr) {
    void* const memory = std::aligned_alloc(alignof(Caller), sizeof(Caller));
    if (memory == nullptr) return;
    caller = new (memory) Caller;
    caller->next = all_callers_;
    while (!all_callers_.compare_exchange_weak(caller->next, caller)) {
    }
  }
  this_thread.caller = caller;
  ++callers_;
  pthread_setspecific(at_thread_exit, this);
}

// Ends other threads' bias for channels whose words this one holds, and gives those that had one.
// Their owners may still be inside.
ChannelSet Locks::revoke(ChannelSet channels) noexcept {
  ChannelSet revoked = 0;
  for_each_channel(channels, [&](int channel) {
    Lock& lock = locks_[channel];
    if (lock.bias == nullptr || lock.bias == this_thread.caller) return;
    // A bias for the library goes whole, since a part is of no use once calls are serial.
    ChannelSet biased = lock.bias->biased;
    while (!lock.bias->biased.compare_exchange_weak(
        biased, biased == kLibrary ? 0 : biased & ~only_channel(channel))) {
    }
    lock.streak_for_bias =
        now() - lock.biased_at > kWorthwhileBias
            ? kShortestStreak
            : std::clamp(2 * lock.streak_for_bias, kShortestStreak, kLongestStreak);
    revoked |= only_channel(channel);
  });
  // Pairs with the signal fence in hold_biased.
  if (revoked != 0 && !fence_other_threads()) may_bias_ = false;
  return revoked;
}

void Locks::note_held() const noexcept {
  const ChannelSet held = this_thread.taken | held_by_bias();
  this_thread.held = includes(held, open_) ? kLibrary : held;
}

void Locks::acquire_by_word() noexcept {
  if (this_thread.caller == nullptr && may_bias_ && !this_thread.is_helper) register_caller();
  const auto take = [&](ChannelSet channels) {
    for_each_channel(channels, [&](int channel) { locks_[channel].take(); });
    this_thread.taken |= channels;
    for_each_channel(revoke(channels), [&](int channel) {
      await_departure(*std::exchange(locks_[channel].bias, nullptr), channel);
    });
    relieve_helper();
  };
  if (this_thread.wanted != kLibrary) {
    take(this_thread.wanted);
    if (!serial_) return note_held();
    release();
  }
  // Channel 0 first, since no other can open while it is held.
  take(only_channel(0));
  take(open_ & ~only_channel(0));
  this_thread.held = kLibrary;
}

void Locks::enter_by_word() noexcept {
  acquire_by_word();
  if (serial_) ++turns;
}

bool Locks::try_enter(int channel) noexcept {
  this_thread.wanted = only_channel(channel);
  if (acquire_by_bias()) return true;
  this_thread.wanted = 0;
  if (this_thread.caller == nullptr && may_bias_) register_caller();
  return try_hold(channel);
}

void Locks::release() noexcept {
  for_each_channel(std::exchange(this_thread.taken, 0),
                   [&](int channel) { locks_[channel].give_up(); });
  if (held_by_bias() != 0) drop_biased();
}

void Locks::change_to(ChannelSet set) noexcept {
  this_thread.wanted = set;
  if (set != kLibrary) this_thread.home = first_channel(set);
  if (!includes(this_thread.held, set)) {
    tell_listener();
    release();
    acquire();
  }
  if (set == kLibrary) return destroy_doomed();
  const ChannelSet surplus = serial_ ? 0 : this_thread.taken & ~set;
  if (surplus == 0) return;
  this_thread.taken &= ~surplus;
  note_held();
  for_each_channel(surplus, [&](int channel) { locks_[channel].give_up(); });
}

bool Locks::try_hold(int channel) noexcept {
  const ChannelSet set = only_channel(channel);
  if (this_thread.wanted != 0 && includes(this_thread.held, set)) {
    return this_thread.wanted |= set, true;
  }
  Lock& lock = locks_[channel];
  if (lock.held.load(std::memory_order_relaxed) || lock.claimed.load(std::memory_order_relaxed) ||
      !lock.try_take()) {
    return false;
  }
  if (lock.bias != nullptr && lock.bias != this_thread.caller) {
    if (has_departed(*lock.bias, channel)) revoke(set);
    if ((lock.bias->biased & set) != 0 || !has_departed(*lock.bias, channel)) {
      return lock.give_up(), false;
    }
    lock.bias = nullptr;
  }
  this_thread.taken |= set;
  this_thread.wanted |= set;
  note_held();
  relieve_helper();
  return true;
}

bool Locks::contended() const noexcept {
  const ChannelSet by_bias = held_by_bias();
  // Relaxed: a hint, which is looked at again and again.
  bool asked =
      by_bias != 0 && this_thread.caller->biased.load(std::memory_order_relaxed) != by_bias;
  for_each_channel(this_thread.taken, [&](int channel) {
    asked |= locks_[channel].claimed.load(std::memory_order_relaxed);
  });
  return asked;
}

// No watched channel is biased to another thread than its watcher.
void Locks::tell_listener() const noexcept {
  ChannelSet watched = 0;
  for_each_channel(this_thread.taken, [&](int channel) {
    if (locks_[channel].watchers != 0) watched |= only_channel(channel);
  });
  if (watched != 0) listener->letting_go(watched);
}

// All that the call took, or nothing: once calls are serial, a part would be of no use.
void Locks::consider_bias() noexcept {
  Caller* const caller = this_thread.caller;
  bool earned = may_bias_ && caller != nullptr && end_of_call_ == nullptr && held_by_bias() == 0;
  for_each_channel(this_thread.taken, [&](int channel) {
    Lock& lock = locks_[channel];
    if (std::exchange(lock.latest, caller) != caller) lock.streak = 0;
    lock.streak = std::min(lock.streak + 1, kLongestStreak);
    earned &= lock.watchers == 0 && (lock.bias == caller || lock.streak >= lock.streak_for_bias);
  });
  if (!earned) return;
  const Nanoseconds time = now();
  for_each_channel(this_thread.taken, [&](int channel) {
    if (std::exchange(locks_[channel].bias, caller) != caller) locks_[channel].biased_at = time;
  });
  ChannelSet biased = caller->biased;
  const auto widened = [&] {
    return includes(biased | this_thread.taken, open_) ? kLibrary : biased | this_thread.taken;
  };
  while (!caller->biased.compare_exchange_weak(biased, widened())) {
  }
}

void Locks::leave_slowly() noexcept {
  if (this_thread.doomed != nullptr) {
    hold(kLibrary);
    destroy_doomed();
  }
  if (end_of_call_ != nullptr) end_of_call_();
  tell_listener();
  consider_bias();
  release();
  this_thread.wanted = 0;
}

void Locks::destroy_doomed() noexcept { Disposable::destroy_all(this_thread.doomed); }

ChannelSet Locks::step_out(bool tell_waiters) noexcept {
  if (this_thread.wanted == 0) return 0;
  if (tell_waiters) tell_listener();
  release();
  return std::exchange(this_thread.wanted, 0);
}

void Locks::step_in(ChannelSet wanted) noexcept {
  if (wanted == 0) return;
  this_thread.wanted = wanted;
  acquire();
}

void Locks::watch(ChannelSet channels, int change) noexcept {
  if (channels == kLibrary) watching_all_ += change;
  for_each_channel(channels & open_, [&](int channel) { locks_[channel].watchers += change; });
}

void Locks::open_channel(int channel) noexcept {
  Disposable::share_among_threads(postpone_destruction);
  gpu::share_among_threads([]() noexcept { return holds(kLibrary); });
  if (this_thread.wanted != 0) {
    locks_[channel].take();
    this_thread.taken |= only_channel(channel);
    if (this_thread.caller != nullptr) this_thread.caller->biased = 0;
  }
  locks_[channel].watchers = watching_all_;
  open_ |= only_channel(channel);
}

void Locks::serialize() noexcept {
  if (serial_) return;
  serial_ = true;
  Caller* const caller = this_thread.caller;
  if (caller != nullptr && caller->biased != kLibrary) caller->biased = 0;
}

void Locks::allow_bias() noexcept {
  if (!may_bias_) may_bias_ = register_for_barriers();
}

void Locks::use(bool wanted) noexcept {
  // Other threads read it before they take a lock, so an unchanged value must not be written.
  if (in_use == wanted) return;
  in_use = wanted;
  wanted ? gate.bar(Gate::kForLocks) : gate.lift(Gate::kForLocks);
}

bool Locks::register_for_barriers() noexcept {
  return private_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

bool Locks::fence_other_threads() noexcept {
  if (private_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return true;
  // It is forbidden. No store stays in a core's buffer for this long.
  constexpr timespec kDrain{0, 10 * kMillisecond};
  nanosleep(&kDrain, nullptr);
  return false;
}

// The helper has ended every bias, so all who come after it pass here.
void Locks::relieve_helper() const noexcept {
  if (helper_on_duty && !this_thread.is_helper) listener->relieve_helper();
}

void Locks::set_end_of_call(void (*hook)() noexcept) noexcept {
  serialize();
  end_of_call_ = hook;
  if (hook == nullptr || held_by_bias() == 0) return;
  // Only a call that holds the words ends slowly, and this one must too.
  this_thread.caller->biased = 0;
  step_in(step_out(false));
}

}  // namespace tern::ch3
