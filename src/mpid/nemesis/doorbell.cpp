#include "mpid/nemesis/doorbell.hpp"

#include <cerrno>

#include "mpid/nemesis/membarrier.hpp"
#include "mpid/nemesis/unix_name.hpp"
#include "util/error.hpp"

namespace tern::nemesis {
namespace {

constexpr Nanoseconds kAwakeBeforeFast = kMillisecond;

Descriptor datagram_socket() noexcept {
  return Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

bool send_byte(int socket, const UnixName& to) noexcept {
  return sendto(socket, "", 1, 0, to.address(), to.length()) == 1;
}

// True for the one caller that ends the sleep.
bool mark_awake(std::atomic<WakeState>& state) noexcept {
  WakeState asleep = WakeState::asleep;
  return state.load() == asleep && state.compare_exchange_strong(asleep, WakeState::fenced);
}

}  // namespace

Doorbell::Doorbell(const Segment& segment, std::uint64_t job)
    : segment_(segment),
      job_(job),
      socket_(datagram_socket()),
      registered_(register_for_membarriers()) {
  const UnixName name("bell", job, segment.own_rank());
  if (!socket_ || bind(socket_.get(), name.address(), name.length()) != 0) {
    fail_system("make this rank's wake-up socket");
  }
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
  // Relaxed: the barrier in announce_sleep orders the one store that needs it.
  state_.store(state, std::memory_order_relaxed);
  for (auto* link_state : link_states_) link_state->store(state, std::memory_order_relaxed);
  segment_.state(segment_.own_rank()).wake.store(state, std::memory_order_relaxed);
}

void Doorbell::announce_sleep() noexcept {
  const std::scoped_lock lock(changing_);
  const bool wakers_skip_fences = state_ == WakeState::fast;
  segment_.count_as_resting(segment_.own_rank());
  set_states(WakeState::asleep);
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
  if (mark_awake(segment_.state(own).wake)) segment_.count_as_awake(own);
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

void Doorbell::ring(int rank) const noexcept {
  segment_.count_as_awake(rank);
  const UnixName name("bell", job_, rank);
  if (send_byte(socket_.get(), name)) return;
  // Unread datagrams count against the sending socket, so waking hundreds at once can fill it.
  if (errno == EAGAIN && (send_byte(datagram_socket().get(), name) || errno == EAGAIN)) return;
  segment_.state(rank).doorbell_unreachable = true;
}

void Waker::fence_and_notify() const noexcept {
  // Pairs with the fence in Doorbell::announce_sleep.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (!mark_awake(*state_)) return;
  if (doorbell_ != nullptr) {
    doorbell_->ring(target_);
  } else {
    send(target_, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

}  // namespace tern::nemesis
