// The library lock, which every entry point holds. It guards all of the library's state, is
// recursive, starves no thread, and costs one branch below MPI_THREAD_MULTIPLE.
#pragma once

namespace tern::ch3 {

namespace detail {
// On until initialisation says otherwise, since some calls may come before it from any thread.
inline bool locking = true;
[[gnu::noinline]] void lock() noexcept;
[[gnu::noinline]] void unlock() noexcept;
}  // namespace detail

// While the lock is in use and this is not null, it runs as each outermost holder lets go: the end
// of an MPI call, where user code may do anything.
inline void (*at_end_of_call)() noexcept = nullptr;

class Locked {
 public:
  Locked() noexcept : held_(detail::locking) {
    if (held_) [[unlikely]] {
      detail::lock();
    }
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() {
    if (held_) [[unlikely]] {
      detail::unlock();
    }
  }

 private:
  bool held_;
};

// Gives the lock up entirely for a scope: around a user's callback or a slow system call.
class Unlocked {
 public:
  struct Quietly {};

  Unlocked() noexcept;
  // Without waking the threads that wait: for the one that polls for them.
  explicit Unlocked(Quietly /*tag*/) noexcept;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  int depth_;
};

// Whether another thread has claimed the next turn.
bool lock_contended() noexcept;

}  // namespace tern::ch3
