#include "mpid/ch3/device.hpp"

#include <cstdlib>

#include "mpid/ch3/channels.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/progress.hpp"
#include "mpid/ch3/progress/thread.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {

namespace {

using State = Instance::State;

// A send that the user has freed still has to reach its receiver.
template <class Visit>
void for_each_unsent(bool job_is_done, Visit visit) {
  for_each_request(device(), [&](const Request& request) {
    if (request.released && request.stage > Request::Stage::posted &&
        !(job_is_done && request.vc->own_job)) {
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
  // In a forked child a lock may be held, or claimed, by a thread that is not there.
  if (getpid() != instance.draining_process) return;
  const Locked locked;
  if (instance.state != State::drained) return;
  Network& network = *device().network;
  wait_until([&] { return network.try_to_close(); });
  network.destroy_netmods();
}

}  // namespace

void start_device(bool all_ranks_call) {
  if (instance.state == State::broken) {
    fail(MPI_ERR_OTHER, "an earlier attempt to initialise MPI failed");
  }
  if (instance.state == State::unborn) {
    settings();  // a bad one is reported before the launcher hears of this process
    instance.state = State::broken;
    pmi::Client& launcher = pmi::client();
    if (launcher.job().rank == 0) warn_of_unknown_settings();
    new (instance.storage.data()) AssembledDevice(instance.early, launcher, all_ranks_call);
    if (settings().channels_forced) use_channels();
    pthread_atfork(nullptr, nullptr, [] { device().helper.forget(); });
  } else if (instance.state == State::drained) {
    device().oversubscription.rejoin();
  }
  instance.state = State::running;
  device().helper.allow();
  note_work(device().first);
  if (instance.threaded_for_good) set_threaded(true);
}

bool device_started() noexcept { return instance.state != State::unborn; }

void retune() {
  if (!instance.has_device()) return;
  device().tuning = Tuning();
  device().first.netmods.set_periods(settings().idle_period, settings().active_period);
}

void stay_threaded() noexcept {
  instance.threaded_for_good = true;
  set_threaded(true);
}

void set_threaded(bool threaded) noexcept {
  EarlyState& early = instance.early;
  threaded |= instance.threaded_for_good;
  // Without a bias, even one thread holds no more than it asks for.
  const bool forced = instance.has_device() && settings().channels_forced;
  // Other threads read it before they take a lock, so an unchanged value must not be written.
  if (early.threaded != threaded) early.threaded = threaded;
  early.locks.use(threaded || forced);
  if (threaded && !forced && instance.state == State::running) early.locks.allow_bias();
}

bool is_threaded() noexcept { return instance.early.threaded; }

void start_progress_thread() {
  stay_threaded();
  const Locked locked;  // which the caller may have had no need of
  device().helper.stop();
  start_progress_thread(device());
}

void stop_threads() noexcept {
  device().helper.stop();
  stop_progress_thread(device());
}

LauncherHooks& launcher_hooks() noexcept { return instance.early.hooks; }

void drain_device(bool job_is_done) {
  wait_until([&] { return !has_unsent(job_is_done); },
             [&](Explanation& why) {
               for_each_unsent(job_is_done, [&](const Request& request) { why.awaits(request); });
             });
  progress();  // ends the connections to jobs that have just been forgotten
  device().network->links.close_all();
  device().oversubscription.leave();
  device().requests.shrink();
  instance.state = State::drained;
  if (instance.draining_process.exchange(getpid()) == 0) std::atexit(close_at_exit);
}

std::vector<std::string> netmod_names() {
  std::vector<std::string> names;
  if (!instance.has_device()) return names;
  for (const auto& entry : device().first.netmods.entries()) names.push_back(entry.name);
  return names;
}

std::optional<NetmodStatus> netmod_status(std::string_view name) {
  if (!instance.has_device()) return std::nullopt;
  for (const auto& entry : device().first.netmods.entries()) {
    if (entry.name == name) {
      return NetmodStatus{entry.period, entry.polls, entry.activity != netmod::Activity::idle};
    }
  }
  return std::nullopt;
}

}  // namespace tern::ch3
