// A lock for each channel. Whoever holds one may read any of the library's state, and write that
// channel's. The library lock is all of them together, and guards the rest.
//
// A thread takes its locks in order and all at once, so holding more means letting go first: like
// a wait, it may let other threads in. A lock that one thread keeps taking is biased to it, and
// then costs that thread plain loads and stores. Another takes it away with membarrier(2).
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>

#include "mpid/ch3/core/channel_set.hpp"
#include "mpid/ch3/vci/gate.hpp"
#include "mpid/nemesis/record.hpp"
#include "util/clock.hpp"
#include "util/disposable.hpp"

namespace tern::ch3 {

// What other threads see of one that calls MPI. A later thread inherits it.
struct alignas(nemesis::kApart) Caller {
  std::atomic<ChannelSet> biased = 0;   // widened by the thread, narrowed by any
  std::atomic<ChannelSet> holding = 0;  // by the thread: what it holds by bias now
  std::atomic<bool> taken = true;       // by the thread as it ends, and by its heir
  Caller* next = nullptr;
};

struct ThreadLocks {
  Caller* caller = nullptr;
  ChannelSet wanted = 0;  // what its call needs; nothing outside MPI
  ChannelSet held = 0;    // at least that, and kLibrary if it is every open channel
  ChannelSet taken = 0;   // the part that it holds by a lock's word, and not by bias
  int home = 0;           // the channel that its next call tries first
  ChannelSet news = 0;    // where work for the helper thread may have begun or ended in this call
  bool is_helper = false;
  const Disposable* doomed = nullptr;  // objects that await the library lock to be destroyed
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadLocks this_thread;

class Locks {
 public:
  class Listener {
   public:
    // This thread is about to let go of channels on which some thread waits.
    virtual void letting_go(ChannelSet channels) noexcept = 0;
    // This thread has taken a channel while the helper thread was on duty.
    virtual void relieve_helper() noexcept = 0;

   protected:
    ~Listener() = default;
  };

  // A thread outside any lock is alone in the library, and so holds everything.
  static bool holds(ChannelSet set) noexcept {
    return this_thread.wanted == 0 || includes(this_thread.held, set);
  }

  // At the start of a call. Says whether it is the outermost, which must then call leave().
  bool enter(ChannelSet set) noexcept {
    if (this_thread.wanted != 0) return hold(set), false;
    this_thread.wanted = set;
    if (!acquire_by_bias()) [[unlikely]] {
      enter_by_word();
    }
    return true;
  }
  // A quicker way for an outermost call that must look up its channel: if the thread has any bias,
  // find() runs under that and gives the channel, or nothing. False if nothing is held.
  template <class Find>
  [[gnu::always_inline]] static bool enter_by_bias(Find find) noexcept {
    if (this_thread.wanted != 0) return false;
    const ChannelSet held = hold_biased();
    if (held == 0) return false;
    const ChannelSet channel = find();
    if ((held & channel) == 0) return drop_biased(), false;
    this_thread.wanted = channel;
    return true;
  }
  // The same as enter() for an outermost call that will not wait for that channel. It may not be
  // enough, if calls are serial. False if nothing is held.
  bool try_enter(int channel) noexcept;
  void leave() noexcept {
    if (this_thread.taken != 0 || this_thread.doomed != nullptr) [[unlikely]] {
      return leave_slowly();
    }
    this_thread.wanted = 0;
    drop_biased();
  }

  // Within a call: these as well, or these instead.
  void hold(ChannelSet set) noexcept { hold_only(this_thread.wanted | set); }
  void hold_only(ChannelSet set) noexcept {
    if (set != this_thread.wanted) change_to(set);
  }
  // That one as well, if nobody is using it. It never waits, and lets go of nothing.
  bool try_hold(int channel) noexcept;

  // Whether another thread has asked for something that this one holds.
  [[nodiscard]] bool contended() const noexcept;

  // For Unlocked. The first gives what was wanted.
  ChannelSet step_out(bool tell_waiters) noexcept;
  void step_in(ChannelSet wanted) noexcept;

  // A watched channel's holders tell the listener as they let go. The caller holds it.
  void watch(ChannelSet channels, int change) noexcept;
  // How many live threads have called.
  [[nodiscard]] int callers() const noexcept {
    return callers_.load(std::memory_order_relaxed);  // a hint
  }
  [[nodiscard]] ChannelSet open() const noexcept { return open_; }
  [[nodiscard]] bool several_open() const noexcept { return open_ != only_channel(0); }
  [[nodiscard]] bool serial() const noexcept { return serial_; }

  // The rest is for the holder of the library lock.

  void open_channel(int channel) noexcept;
  // From now on every call holds the whole library.
  void serialize() noexcept;
  // Lets locks be biased, if the kernel can take that back.
  void allow_bias() noexcept;
  // While it is not null, it runs at the end of each call, where user code may do anything.
  void set_end_of_call(void (*hook)() noexcept) noexcept;

  void use(bool wanted) noexcept;

  // With the first, the second need not wait. It says whether it was quick.
  static bool register_for_barriers() noexcept;
  static bool fence_other_threads() noexcept;

  Gate gate;
  // On until initialisation says otherwise, since some calls may come before it from any thread.
  bool in_use = true;
  std::atomic<bool> helper_on_duty = false;
  Listener* listener = nullptr;
  // Rises, once calls are serial, with each that follows another thread's turn.
  std::uint64_t turns = 0;

 private:
  // Its release is a plain store. A thread that is spinning for it can claim the next turn, so it
  // is fair among threads that have a CPU.
  struct alignas(nemesis::kApart) Lock {
    // The acquire pairs with the release in give_up.
    bool try_take() noexcept { return !held.exchange(true, std::memory_order_acquire); }
    void take() noexcept;
    void give_up() noexcept { held.store(false, std::memory_order_release); }

    std::atomic<bool> held = false;
    std::atomic<bool> claimed = false;  // relaxed: it chooses who tries, and orders nothing
    // By the holder.
    int watchers = 0;
    Caller* bias = nullptr;
    Nanoseconds biased_at = 0;
    const Caller* latest = nullptr;  // which has taken it for `streak` calls in a row
    int streak = 0;
    int streak_for_bias = 0;
  };

  void acquire() noexcept {
    if (!acquire_by_bias()) acquire_by_word();
  }
  static bool acquire_by_bias() noexcept {
    const ChannelSet held = hold_biased();
    if (includes(held, this_thread.wanted)) return true;
    if (held != 0) drop_biased();
    return false;
  }
  // Holds all that is biased to this thread, and gives that.
  [[gnu::always_inline]] static ChannelSet hold_biased() noexcept {
    Caller* const caller = this_thread.caller;
    if (caller == nullptr) return 0;
    const ChannelSet biased = caller->biased.load(std::memory_order_relaxed);
    // Pairs with the acquire in has_departed, which may see this store in place of the last.
    caller->holding.store(biased, std::memory_order_release);
    // Pairs with the membarrier in revoke, which makes it a full fence.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (caller->biased.load(std::memory_order_relaxed) != biased) [[unlikely]] {
      return drop_biased(), 0;
    }
    return this_thread.held = biased;
  }
  static void drop_biased() noexcept {
    // Pairs with the acquire in has_departed.
    this_thread.caller->holding.store(0, std::memory_order_release);
  }
  [[gnu::noinline]] void enter_by_word() noexcept;
  [[gnu::noinline]] void acquire_by_word() noexcept;
  [[gnu::noinline]] void change_to(ChannelSet set) noexcept;
  [[gnu::noinline]] void leave_slowly() noexcept;
  static void destroy_doomed() noexcept;
  void release() noexcept;
  void tell_listener() const noexcept;
  void note_held() const noexcept;
  void relieve_helper() const noexcept;
  void register_caller() noexcept;
  ChannelSet revoke(ChannelSet channels) noexcept;
  void consider_bias() noexcept;

  ChannelSet open_ = only_channel(0);
  bool serial_ = false;
  int watching_all_ = 0;  // even channels that open later
  std::atomic<bool> may_bias_ = false;
  void (*end_of_call_)() noexcept = nullptr;
  std::atomic<Caller*> all_callers_ = nullptr;
  std::atomic<int> callers_ = 0;
  std::array<Lock, kMostChannels> locks_{};
};

// Holds just those channels for a scope, and then what was held before.
class Holding {
 public:
  Holding(Locks& locks, ChannelSet set) noexcept : locks_(locks), before_(this_thread.wanted) {
    if (before_ != 0) locks.hold_only(set);
  }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() {
    if (before_ != 0) locks_.hold_only(before_);
  }

 private:
  Locks& locks_;
  ChannelSet before_;
};

// Gives every lock up for a scope. The helper thread keeps them to the end of its visit.
class Released {
 public:
  // A thread that polls for the waiting ones has told them what they need already.
  enum class Waiters : bool { leave, tell };

  Released(Locks& locks, Waiters waiters) noexcept
      : locks_(locks),
        wanted_(this_thread.is_helper ? 0 : locks.step_out(waiters == Waiters::tell)) {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() { locks_.step_in(wanted_); }

 private:
  Locks& locks_;
  ChannelSet wanted_;
};

}  // namespace tern::ch3
