#include "mpid/ch3/progress/helper.hpp"

#include <sys/epoll.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "mpid/ch3/progress/absence.hpp"
#include "mpid/ch3/progress/pass.hpp"
#include "mpid/ch3/progress/poll.hpp"
#include "mpid/ch3/progress/sleep.hpp"
#include "mpid/ch3/protocol/gpu_payload.hpp"
#include "mpid/ch3/protocol/joint_copy.hpp"
#include "util/own_threads.hpp"

namespace tern::ch3 {

namespace {

// How long neighbours wait for an answer before they summon. It grows while that is in vain.
constexpr Nanoseconds kLeastPatience = 50 * kMicrosecond;
constexpr Nanoseconds kMostPatience = 2 * kMillisecond;
// A descriptor that stays readable for no reason must not make it spin.
constexpr int kMostVainWakeUps = 4;
constexpr Nanoseconds kShortestSleep = 200 * kMicrosecond;

}  // namespace

void Helper::allow() noexcept {
  if (state_ == State::forbidden && may_start_threads()) state_ = State::allowed;
}

bool Helper::open() noexcept {
  // So that an idle visit needs no memory, which the program may be using up.
  constexpr std::size_t kUsualDescriptors = 8;
  if (error_of([&] { watched_.reserve(kUsualDescriptors); }) != MPI_SUCCESS) return false;
  timer_ = Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
  summons_ = device_.doorbell.open_for_summons();
  events_ = Descriptor(epoll_create1(EPOLL_CLOEXEC));
  return timer_ && summons_ && events_ && listen_to(timer_.get()) && listen_to(summons_.get());
}

void Helper::close() noexcept { timer_ = {}, summons_ = {}, events_ = {}; }

// Without the means for it, transfers move only inside calls.
void Helper::start() noexcept {
  const std::scoped_lock lock(starting_);
  if (state_ != State::allowed) return;
  state_ = State::running;
  // Among threads this takes milliseconds, so it is then left to the helper.
  if (__libc_single_threaded != 0) Locks::register_for_barriers();
  const auto body = [](void* helper) -> void* {
    return static_cast<Helper*>(helper)->run(), nullptr;
  };
  const std::optional<pthread_t> thread =
      open() ? start_own_thread("tern-helper", body, this) : std::nullopt;
  if (!thread) {
    state_ = State::forbidden;
    return close();
  }
  thread_ = *thread;
  device_.doorbell.set_patience(kLeastPatience);
  device_.watch.summoned |= device_.locks.open();  // for those that found no helper to summon
  device_.watch.use_timer(timer_.get());
}

void Helper::stop() noexcept {
  if (state_.exchange(State::forbidden) != State::running) return;
  device_.doorbell.set_patience(0);
  device_.watch.use_timer(-1);
  const itimerspec at_once{{}, {0, 1}};
  timerfd_settime(timer_.get(), 0, &at_once, nullptr);
  {
    const Released released(device_.locks, Released::Waiters::tell);
    pthread_join(thread_, nullptr);
  }
  close();
}

void Helper::forget() noexcept {
  if (state_.exchange(State::forbidden) != State::running) return;
  device_.locks.gate.lift(Gate::kByHelper);
  device_.locks.helper_on_duty = false;
  new (&device_.watch) Watch;
  close();
}

void Helper::take_news(ChannelSet channels) noexcept {
  if (state_.load(std::memory_order_relaxed) == State::forbidden) return;  // a hint
  Watch& watch = device_.watch;
  bool needed = false;
  device_.for_each_vci(
      [&](Vci& vci) {
        // The helper will look for itself at a channel that this call has let go of.
        const bool held = Locks::holds(only_channel(vci.number));
        if (!held) watch.summoned |= only_channel(vci.number);
        if (held) watch.cover(vci.number, has_work(vci));
        if (held && vci.number == 0) watch.cover_remote_peers(has_remote_peers(vci));
        if (!held && !watch.has_short_period()) watch.renew();
        needed |= !held || watch.covers(vci.number);
      },
      channels);
  if (awaits_start() && (needed || watch.covers_remote_peers())) start();
}

void Helper::make_way() noexcept {
  relieve();
  device_.locks.gate.lift(Gate::kByHelper);
}

void Helper::relieve() noexcept {
  const std::scoped_lock lock(visiting_);
  if (!device_.locks.helper_on_duty) return;
  leave_duty();
  device_.watch.renew();
}

void Helper::run() noexcept {
  this_thread.is_helper = true;
  patience_ = kLeastPatience;
  Locks::register_for_barriers();
  for (;;) {
    epoll_event event{};
    epoll_wait(events_.get(), &event, 1, -1);
    // Read first, since stop() sets the state and then the timer.
    std::uint64_t expiries = 0;
    std::ignore = read(timer_.get(), &expiries, sizeof expiries);
    if (state_ != State::running) return;
    const ChannelSet summoned = read_summons();
    device_.watch.summoned |= summoned;
    bool was_of_use = false;
    if (take_library()) {
      was_of_use = visit_in_gpu_context();
      give_library_back();
    } else {
      device_.watch.renew();
    }
    if (summoned != 0) adapt_patience(was_of_use);
  }
}

ChannelSet Helper::read_summons() noexcept {
  ChannelSet channels = 0;
  for (std::uint8_t channel = 0; recv(summons_.get(), &channel, 1, 0) == 1;) {
    channels |= only_channel(channel % kMostChannels);
  }
  return channels;
}

bool Helper::take_library() noexcept {
  Locks& locks = device_.locks;
  Gate& gate = locks.gate;
  if (device_.watch.paused()) return false;
  holds_locks_ = gate.barred(Gate::kForLocks);
  if (holds_locks_) {
    locks.step_in(kLibrary);
    // The call that put locks in use holds none.
    if (locks.in_use && !gate.has_plain_call() && state_ == State::running) return true;
    locks.step_out(false);
    return false;
  }
  visiting_.lock();
  if (gate.empty() && !locks.helper_on_duty) {
    gate.bar(Gate::kByHelper);
    // Pairs with the signal fence in Gate::try_enter.
    Locks::fence_other_threads();
  }
  if (gate.empty() && gate.barred(Gate::kByHelper) && !gate.barred(Gate::kForLocks)) return true;
  if (locks.helper_on_duty) leave_duty();
  gate.lift(Gate::kByHelper);
  visiting_.unlock();
  return false;
}

void Helper::give_library_back() noexcept {
  Locks& locks = device_.locks;
  this_thread.news = 0;
  if (holds_locks_) return void(locks.step_out(true));
  locks.gate.has_news = 0;
  if (!locks.helper_on_duty) locks.gate.lift(Gate::kByHelper);
  visiting_.unlock();
}

bool Helper::is_wanted_out() const noexcept {
  return holds_locks_ ? device_.locks.contended() : !device_.locks.gate.empty();
}

// Says whether anything happened.
bool Helper::make_passes() noexcept {
  bool happened = make_full_passes(device_);
  device_.for_each_vci([&](Vci& vci) {
    happened |= take_from_absent_sender(vci, kNever);
    summon_neighbors(vci, kNever);
  });
  return happened;
}

// A fabric's provider may copy a GPU's memory as it is polled.
bool Helper::visit_in_gpu_context() noexcept {
  GpuPayload* on_gpu = nullptr;
  if (const RequestPool& pool = device_.vcis[0]->requests;
      gpu::may_be_in_use() && pool.netmod_waits.count != 0) {
    pool.for_each([&](const Request& request) {
      if (on_gpu == nullptr) on_gpu = request.payload.on_gpu();
    });
  }
  if (on_gpu == nullptr) return visit();
  bool was_of_use = false;
  const auto run = [&] {
    on_gpu->staging.gpu().context->run_inside([&] { was_of_use = visit(); });
  };
  if (error_of(run) != MPI_SUCCESS) device_.watch.renew();
  return was_of_use;
}

// Says whether that was of use to a neighbour.
bool Helper::visit() noexcept {
  Watch& watch = device_.watch;
  if (device_.locks.helper_on_duty) leave_duty();
  const auto count_rts = [&] {
    RtsCounts sum;
    device_.for_each_vci([&](Vci& vci) {
      sum.answered += vci.rts_counts.answered;
      sum.unexpected += vci.rts_counts.unexpected;
    });
    return sum;
  };
  const RtsCounts before = count_rts();
  bool happened = false;
  watch.summoned = 0;
  device_.for_each_vci([&](Vci& vci) { happened |= catch_up_with_shared_memory(vci); });
  for (bool settled = false; !settled; happened |= !settled) {
    while (!is_wanted_out() && make_passes()) happened = true;
    bool any_work = false;
    device_.for_each_vci([&](Vci& vci) {
      watch.cover(vci.number, has_work(vci));
      any_work |= watch.covers(vci.number);
    });
    watch.cover_remote_peers(has_remote_peers(*device_.vcis[0]));
    vain_wake_ups_ = happened ? 0 : vain_wake_ups_ + 1;
    if (is_wanted_out() || waiting_threads(device_) != 0 || vain_wake_ups_ > kMostVainWakeUps ||
        !(any_work || watch.covers_remote_peers())) {
      vain_wake_ups_ = 0;
      watch.renew();
      break;
    }
    settled = go_on_duty(any_work);
  }
  const RtsCounts after = count_rts();
  return happened && (after.answered != before.answered || after.unexpected == before.unexpected);
}

// False if a last look finds something to do.
bool Helper::go_on_duty(bool has_work) noexcept {
  device_.locks.helper_on_duty = true;
  // A neighbour's eager messages need no help, unless something here waits for them.
  hears_doorbell_ = has_work || device_.vcis[0]->links->any();
  if (hears_doorbell_) device_.doorbell.announce_absence();
  if (make_passes()) return leave_duty(), false;

  Nanoseconds timeout = 0;
  try {
    if (hears_doorbell_) watched_.push_back({device_.doorbell.descriptor(), POLLIN, 0});
    timeout = prepare_for_sleep(device_, watched_);
    for (const pollfd& each : watched_) {
      if (each.fd >= 0 && !listen_to(each.fd)) timeout = std::min(timeout, Watch::kPeriod);
    }
  } catch (const std::bad_alloc&) {
    timeout = Watch::kPeriod;
  }
  device_.for_each_vci([&](Vci& vci) {
    if (vci.tasks.any_polls()) timeout = std::min(timeout, Watch::kPeriod);
  });
  timeout = std::max(timeout, has_work ? kShortestSleep : Watch::kIdlePeriod);
  device_.watch.set_deadline(timeout != kNever ? now() + timeout : kNever);
  return true;
}

bool Helper::listen_to(int descriptor) noexcept {
  epoll_event event{EPOLLIN, {}};
  return epoll_ctl(events_.get(), EPOLL_CTL_ADD, descriptor, &event) == 0;
}

void Helper::leave_duty() noexcept {
  for (const pollfd& each : watched_) {
    if (each.fd >= 0) epoll_ctl(events_.get(), EPOLL_CTL_DEL, each.fd, nullptr);
  }
  watched_.clear();
  if (hears_doorbell_) {
    device_.doorbell.announce_awake();
    device_.doorbell.drain();
  }
  device_.locks.helper_on_duty = false;
}

void Helper::adapt_patience(bool was_of_use) noexcept {
  patience_ = was_of_use ? kLeastPatience : std::min(4 * patience_, kMostPatience);
  if (state_ == State::running) device_.doorbell.set_patience(patience_);
}

}  // namespace tern::ch3
