#include "mpid/ch3/device.hpp"

#include <atomic>
#include <climits>
#include <cstdlib>

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/explanation.hpp"
#include "mpid/ch3/lock.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {
namespace {

enum class State { unborn, broken, running, drained };
State state = State::unborn;
std::atomic<pid_t> draining_process = 0;
bool threaded_for_good = false;

bool has_engine() noexcept { return state == State::running || state == State::drained; }

Tuning::CrossMemory cross_memory_setting() {
  if (settings().cma == "auto") return Tuning::CrossMemory::automatic;
  return settings().cma == "on" ? Tuning::CrossMemory::on : Tuning::CrossMemory::off;
}

void join_job(bool all_ranks_call) {
  pmi::Client& launcher = pmi::client();
  if (launcher.job().rank == 0) warn_of_unknown_settings();
  Engine& all = *new (detail::engine_storage) Engine(launcher);
  all.own_job = Job::named(all.job.id);
  for ([[maybe_unused]] const auto id : {WellKnown::bootstrap, WellKnown::world, WellKnown::self}) {
    (new MatchQueues)->retain();
  }
  if (all.segment.rank_count() > 1 && all.tuning.cross_memory != Tuning::CrossMemory::off) {
    nemesis::offer_own_memory(all.segment, all.job.ptracer);
  }
  all.network.start(all.placement.may_span_nodes());
  if (all.placement.may_span_nodes()) all.network.exchange(all_ranks_call);
  all.placement.settle(launcher);
}

// A send that the user has freed still has to reach its receiver.
template <class Visit>
void for_each_unsent(bool job_is_done, Visit visit) {
  engine().requests.for_each([&](const Request& request) {
    if (request.released && request.stage > Request::Stage::posted &&
        !(job_is_done && request.peer->name.job == engine().job.id)) {
      visit(request);
    }
  });
}

bool has_unsent(bool job_is_done) noexcept {
  bool found = false;
  for_each_unsent(job_is_done, [&](const Request& /*request*/) { found = true; });
  return found;
}

// The netmods outlast the last session, since peers know their addresses and another may follow.
void close_at_exit() {
  // In a forked child the lock may be held, or claimed, by a thread that is not there.
  if (getpid() != draining_process) return;
  const Locked locked;
  if (state == State::drained) engine().network.close();
}

}  // namespace

Tuning::Tuning()
    : direct_limit(std::min<std::size_t>(
          {nemesis::kShortestFragment, static_cast<std::size_t>(settings().eager_limit),
           nemesis::ring_capacity_for(INT_MAX) / nemesis::kFragmentsPerLap})),
      eager_limit(settings().eager_limit),
      net_eager_limit(settings().net_eager_limit),
      unexpected_limit(settings().unexpected_limit),
      unexpected_limit_given(setting_is_given("unexpected_limit")),
      cross_memory(cross_memory_setting()),
      test_poll_interval(settings().test_poll_interval),
      busy_poll_interval(settings().busy_poll_interval),
      spin_time(settings().spin_time),
      sleep_timeout(settings().sleep_timeout),
      peer_timeout(settings().peer_timeout),
      deadlock_patience(settings().deadlock_patience) {}

Engine::Engine(pmi::Client& launcher)
    : launcher(launcher),
      job(launcher.job()),
      placement(launcher),
      segment(launcher.host_memory(), static_cast<int>(placement.ranks_on_own_host().size()),
              placement.host_rank_of(job.rank)),
      // Two of a job's hosts may be one machine under two names.
      doorbell(segment, job.id ^ static_cast<std::uint64_t>(job.host_of[job.rank]) << 32),
      crowd(segment),
      queue(channel.queue(segment.own_rank())),
      netmods(settings().idle_period, settings().active_period),
      network(job, doorbell),
      last_socket_poll(now()),
      next_watch(last_socket_poll + tuning.peer_timeout / 3) {}

void start_device(bool all_ranks_call) {
  if (state == State::broken) fail(MPI_ERR_OTHER, "an earlier attempt to initialise MPI failed");
  if (state == State::unborn) {
    settings();  // a bad one is reported before the launcher hears of this process
    state = State::broken;
    join_job(all_ranks_call);
  } else if (state == State::drained) {
    engine().crowd.rejoin();
  }
  state = State::running;
}

bool device_started() noexcept { return state != State::unborn; }

void retune() {
  if (!has_engine()) return;
  engine().tuning = Tuning();
  engine().netmods.set_periods(settings().idle_period, settings().active_period);
}

void stay_threaded() noexcept {
  threaded_for_good = true;
  set_threaded(true);
}

void set_threaded(bool threaded) noexcept {
  threaded |= threaded_for_good;
  // Other threads read it before they take the lock, so an unchanged value must not be written.
  if (detail::locking != threaded) detail::locking = threaded;
}

void drain_device(bool job_is_done) {
  Engine& all = engine();
  wait_until([&] { return !has_unsent(job_is_done); },
             [&](Explanation& why) {
               for_each_unsent(job_is_done, [&](const Request& request) { why.awaits(request); });
             });
  progress();  // ends the connections to jobs that have just been forgotten
  all.network.links.close_all();
  all.crowd.leave();
  all.requests.shrink();
  state = State::drained;
  if (draining_process.exchange(getpid()) == 0) std::atexit(close_at_exit);
}

std::vector<std::string> netmod_names() {
  std::vector<std::string> names;
  if (!has_engine()) return names;
  for (const auto& entry : engine().netmods.entries()) names.push_back(entry.name);
  return names;
}

std::optional<NetmodStatus> netmod_status(std::string_view name) {
  if (!has_engine()) return std::nullopt;
  for (const auto& entry : engine().netmods.entries()) {
    if (entry.name == name) {
      return NetmodStatus{entry.period, entry.polls, entry.activity != netmod::Activity::idle};
    }
  }
  return std::nullopt;
}

}  // namespace tern::ch3
