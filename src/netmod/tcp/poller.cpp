#include "netmod/tcp/poller.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "util/error.hpp"

namespace tern::netmod::tcp {

Poller::Poller() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) fail_system("make an epoll set");
}

bool Poller::dispatch() noexcept {
  if (busy_.empty()) return dispatch_set();
  pollfd watched[kMaxBusy + 1];
  std::size_t count = 0;
  for (const int descriptor : busy_) {
    const short events = entries_[descriptor].output ? POLLIN | POLLOUT : POLLIN;
    watched[count++] = {descriptor, events, 0};
  }
  watched[count] = {epoll_.get(), POLLIN, 0};
  if (::poll(watched, count + 1, 0) <= 0) return false;
  for (std::size_t i = 0; i < count; ++i) {
    if (watched[i].revents != 0) tell(watched[i].fd, watched[i].revents != POLLOUT);
  }
  if (watched[count].revents != 0) dispatch_set();
  return true;
}

bool Poller::dispatch_set() noexcept {
  epoll_event events[64];
  const int count = epoll_wait(epoll_.get(), events, std::size(events), 0);
  for (int i = 0; i < count; ++i) tell(events[i].data.fd, events[i].events != EPOLLOUT);
  return count > 0;
}

// An earlier watcher of the same batch may have closed the socket.
void Poller::tell(int descriptor, bool readable) noexcept {
  if (Watcher* watcher = entries_[descriptor].watcher) watcher->ready(descriptor, readable);
}

bool Poller::arm() noexcept {
  while (!busy_.empty()) {
    if (!demote_oldest()) return false;
  }
  return true;
}

bool Poller::control(int operation, int descriptor) noexcept {
  epoll_event event{};
  event.events = entries_[descriptor].output ? EPOLLIN | EPOLLOUT : EPOLLIN;
  event.data.fd = descriptor;
  return epoll_ctl(epoll_.get(), operation, descriptor, &event) == 0;
}

void Poller::promote(int descriptor) noexcept {
  entries_[descriptor].reads = 0;
  if (busy_.size() == kMaxBusy && !demote_oldest()) return;
  control(EPOLL_CTL_DEL, descriptor);
  entries_[descriptor].busy = true;
  busy_.push_back(descriptor);
}

// A user's watches are limited, so the set may refuse a socket that it once had.
bool Poller::demote_oldest() noexcept {
  const int descriptor = busy_.front();
  if (!control(EPOLL_CTL_ADD, descriptor)) return false;
  busy_.erase(busy_.begin());
  entries_[descriptor].busy = false;
  return true;
}

Socket::Socket(Poller& poller, Descriptor descriptor, Watcher& watcher) noexcept
    : poller_(&poller) {
  if (!descriptor) return;
  const auto number = static_cast<std::size_t>(descriptor.get());
  if (number >= poller.entries_.size()) poller.entries_.resize(number + 1);
  if (!poller.control(EPOLL_CTL_ADD, descriptor.get())) return;
  descriptor_ = std::move(descriptor);
  hand_to(watcher);
}

Socket& Socket::operator=(Socket&& other) noexcept {
  close();
  poller_ = other.poller_;
  descriptor_ = std::move(other.descriptor_);
  return *this;
}

void Socket::close() noexcept {
  if (!descriptor_) return;
  // While a new child still has a copy, closing alone would leave it open and in the set.
  shutdown(get(), SHUT_RDWR);
  if (entry().busy) {
    std::erase(poller_->busy_, get());
  } else {
    poller_->control(EPOLL_CTL_DEL, get());
  }
  entry() = {};
  descriptor_ = {};
}

void Socket::watch_output(bool wanted) noexcept {
  if (std::exchange(entry().output, wanted) != wanted && !entry().busy) {
    poller_->control(EPOLL_CTL_MOD, get());
  }
}

}  // namespace tern::netmod::tcp
