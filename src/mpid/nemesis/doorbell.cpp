#include "mpid/nemesis/doorbell.hpp"

#include <cerrno>
#include <optional>
#include <tuple>

#include "mpid/nemesis/membarrier.hpp"
#include "mpid/nemesis/unix_name.hpp"
#include "util/error.hpp"

namespace tern::nemesis {
namespace {

constexpr Nanoseconds kAwakeBeforeFast = kMillisecond;

Descriptor datagram_socket() noexcept {
  return Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

// Empty if it fails.
Descriptor named_socket(const UnixName& name) noexcept {
  Descriptor socket = datagram_socket();
  return socket && bind(socket.get(), name.address(), name.length()) == 0 ? std::move(socket)
                                                                          : Descriptor();
}

// Gives the state that it was in, to the one caller that ends the sleep.
std::optional<WakeState> mark_awake(std::atomic<WakeState>& state) noexcept {
  WakeState was = state;
  const bool sleeps = was == WakeState::asleep || was == WakeState::away;
  if (sleeps && state.compare_exchange_strong(was, WakeState::fenced)) return was;
  return std::nullopt;
}

}  // namespace

Doorbell::Doorbell(const Segment& segment, std::uint64_t job)
    : segment_(segment),
      job_(job),
      socket_(named_socket({"bell", job, static_cast<std::uint64_t>(segment.own_rank())})),
      registered_(register_for_membarriers()) {
  if (!socket_) fail_system("make this rank's wake-up socket");
  if (registered_) Waker::needs_no_fence = WakeState::fast;
}

void Doorbell::add_state(std::atomic<WakeState>& state) {
  const std::scoped_lock lock(changing_);
  link_states_.push_back(&state);
  state.store(state_);
}

void Doorbell::remove_state(std::atomic<WakeState>& state) noexcept {
  const std::scoped_lock lock(changing_);
  std::erase(link_states_, &state);
}

void Doorbell::set_states(WakeState state) noexcept {
  // Relaxed: the barrier in announce orders the one store that needs it.
  state_.store(state, std::memory_order_relaxed);
  for (auto* link_state : link_states_) link_state->store(state, std::memory_order_relaxed);
  segment_.state(segment_.own_rank()).wake.store(state, std::memory_order_relaxed);
}

void Doorbell::announce_sleep() noexcept {
  segment_.count_as_resting(segment_.own_rank());
  announce(WakeState::asleep);
}

void Doorbell::announce_absence() noexcept { announce(WakeState::away); }

void Doorbell::announce(WakeState state) noexcept {
  const std::scoped_lock lock(changing_);
  const bool wakers_skip_fences = state_ == WakeState::fast;
  set_states(state);
  // Pairs with the fence in Waker::fence_and_notify.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (wakers_skip_fences && !fence_other_processes()) {
    // Forbidden since we registered. Short sleeps cover the wake-up that may now be lost.
    Waker::needs_no_fence = WakeState::never;
    segment_.state(segment_.own_rank()).doorbell_unreachable = true;
  }
}

void Doorbell::announce_awake() noexcept {
  const std::scoped_lock lock(changing_);
  const int own = segment_.own_rank();
  if (mark_awake(segment_.state(own).wake) == WakeState::asleep) segment_.count_as_awake(own);
  set_states(WakeState::fenced);
  awake_since_ = now();
}

void Doorbell::drain() const noexcept {
  char byte = 0;
  recv(socket_.get(), &byte, 1, 0);  // a second ring only cuts the next sleep short
}

void Doorbell::consider_going_fast() noexcept {
  if (state_ != WakeState::fenced || !registered_) return;
  const std::unique_lock lock(changing_, std::try_to_lock);
  if (lock && state_ == WakeState::fenced && Waker::needs_no_fence == WakeState::fast &&
      now() - awake_since_ > kAwakeBeforeFast) {
    set_states(WakeState::fast);
  }
}

bool Doorbell::unreachable() const noexcept {
  return segment_.state(segment_.own_rank()).doorbell_unreachable;
}

bool Doorbell::send_byte(const char* purpose, int rank, char byte) const noexcept {
  const UnixName to(purpose, job_, rank);
  const auto send = [&](int from) {
    return sendto(from, &byte, 1, 0, to.address(), to.length()) == 1;
  };
  // Unread datagrams count against the sending socket, so waking hundreds at once can fill it.
  return send(socket_.get()) ||
         (errno == EAGAIN && (send(datagram_socket().get()) || errno == EAGAIN));
}

void Doorbell::ring(int rank, WakeState was) const noexcept {
  if (was == WakeState::asleep) segment_.count_as_awake(rank);
  if (!send_byte("bell", rank, 0)) segment_.state(rank).doorbell_unreachable = true;
}

Descriptor Doorbell::open_for_summons() const noexcept {
  return named_socket({"help", job_, static_cast<std::uint64_t>(segment_.own_rank())});
}

void Doorbell::summon(int rank, int channel) const noexcept {
  std::ignore = send_byte("help", rank, static_cast<char>(channel));
}

void Waker::fence_and_notify() const noexcept {
  // Pairs with the fence in Doorbell::announce.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const std::optional<WakeState> was = mark_awake(*state_);
  if (!was) return;
  if (doorbell_ != nullptr) {
    doorbell_->ring(target_, *was);
  } else {
    send(target_, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

}  // namespace tern::nemesis
