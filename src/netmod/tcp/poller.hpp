// Watches the netmod's sockets and its one timer. A look at all of them is one system call.
//
// A socket in an epoll set makes every packet that arrives run a callback, so the few busiest are
// taken out of the set and polled beside it, until the process next sleeps.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "util/clock.hpp"
#include "util/descriptor.hpp"

namespace tern::netmod::tcp {

class Watcher {
 public:
  // May be spurious. An error or a hang-up counts as readable.
  virtual void ready(int descriptor, bool readable) noexcept = 0;

 protected:
  ~Watcher() = default;
};

class Poller {
 public:
  Poller();

  // Says whether any socket was ready.
  bool dispatch() noexcept;
  // Has descriptor() be readable whenever any socket is ready. False if the set has no room.
  bool arm() noexcept;
  [[nodiscard]] int descriptor() const noexcept { return epoll_.get(); }

  void wake_by(Nanoseconds time) noexcept { alarm_ = std::min(alarm_, time); }
  [[nodiscard]] Nanoseconds alarm() const noexcept { return alarm_; }
  void clear_alarm() noexcept { alarm_ = kNever; }

 private:
  friend class Socket;
  static constexpr std::size_t kMaxBusy = 4;

  struct Entry {
    Watcher* watcher = nullptr;
    bool output = false;
    bool busy = false;
    std::uint32_t reads = 0;  // while in the set
  };

  bool control(int operation, int descriptor) noexcept;
  bool dispatch_set() noexcept;
  void tell(int descriptor, bool readable) noexcept;
  void promote(int descriptor) noexcept;
  bool demote_oldest() noexcept;

  Descriptor epoll_;
  std::vector<Entry> entries_;  // by descriptor
  std::vector<int> busy_;       // out of the set, oldest first
  Nanoseconds alarm_ = kNever;
};

// A descriptor that is watched for as long as it is owned.
class Socket {
 public:
  Socket() = default;
  // Empty, with errno set, if the descriptor is or if it cannot be watched.
  Socket(Poller& poller, Descriptor descriptor, Watcher& watcher) noexcept;
  Socket(Socket&& other) noexcept = default;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket() { close(); }

  void close() noexcept;
  void hand_to(Watcher& watcher) noexcept { entry().watcher = &watcher; }
  void watch_output(bool wanted) noexcept;
  void count_read() noexcept {
    if (!entry().busy && ++entry().reads >= kReadsToBeBusy) poller_->promote(get());
  }

  [[nodiscard]] int get() const noexcept { return descriptor_.get(); }
  explicit operator bool() const noexcept { return static_cast<bool>(descriptor_); }

 private:
  static constexpr std::uint32_t kReadsToBeBusy = 64;

  Poller::Entry& entry() noexcept { return poller_->entries_[get()]; }

  Poller* poller_ = nullptr;
  Descriptor descriptor_;
};

}  // namespace tern::netmod::tcp
