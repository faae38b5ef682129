#include "mpid/ch3/vci/vci.hpp"

#include "util/settings.hpp"

namespace tern::ch3 {

namespace {

// Together the senders hold a few times this much at the start.
constexpr std::int64_t kFirstCredits = 4 << 20;
constexpr std::int64_t kLargestFirstGrant = 512 << 10;

// What may be sent before the receiver has been heard from: half at once and half in reserve.
Credits first_credits(int job_size, bool own_job) noexcept {
  const std::int64_t share = kFirstCredits / job_size;
  const std::int64_t grant =
      std::clamp(own_job ? share : share / 16, kSmallestGrant, kLargestFirstGrant);
  return {grant, grant};
}

}  // namespace

Vci::Vci(Device& device, int number)
    : netmods(settings().idle_period, settings().active_period),
      requests(device.requests, device.tracer, tasks, number),
      device(device),
      number(number),
      memory(device.segment, number),
      queue(memory.queue(device.segment.own_rank())),
      account(device.budget),
      gauges(number == 0 || device.locks.serial() ? &device.tracer.gauges : &own_gauges),
      cpu_watch(device.oversubscription),
      last_socket_poll(now()),
      next_watch(last_socket_poll + device.tuning.peer_timeout / 3) {}

Vc* Vci::known_vc(netmod::ProcessName name) const noexcept {
  const auto found = vcs.find(name);
  return found != vcs.end() ? found->second : nullptr;
}

Ref<Vc> Vci::vc_named(netmod::ProcessName name) {
  if (Vc* const known = known_vc(name)) return known;
  const pmi::JobFacts& job = device.job;
  Ref<Vc> vc = new Vc(*this, account, vcs, name, name.job == job.id);
  vcs.emplace(name, vc.get());
  vc->credits = first_credits(job.size, vc->own_job);
  const auto rank = static_cast<int>(name.rank);
  const Placement& placement = device.placement;
  if (!vc->own_job || placement.node_of(rank) != placement.node_of(job.rank)) return vc;
  vc->path = rank == job.rank ? Path::self : Path::segment;
  vc->host_rank = placement.host_rank_of(rank);
  if (vc->path == Path::segment) {
    vc->shm_sender = nemesis::ShmSender(copy_buffers, vc->host_rank, vc->reply_slot);
  }
  return vc;
}

Vc** Vci::own_job_vcs() {
  own_job_vcs_.resize(device.job.size);
  return own_job_vcs_.data();
}

Vc& Vci::vc_of(Process process) {
  Vc** const place = process.job->is_own() ? own_job_vcs() + process.rank : nullptr;
  if (place != nullptr && *place != nullptr) return **place;
  const Ref<Vc> vc = vc_named(process.name());
  if (!std::exchange(vc->in_table, true)) {
    vc->hang_up_wanted = false;
    vc->retain();
  }
  if (place != nullptr) *place = vc.get();
  return *vc;
}

Vc& Context::find_vc(int rank) const {
  return *(vcs_[rank] = &vci_->vc_of(destinations_->at(rank)));
}

// On one channel, only one thread polls.
int Vci::other_threads() const noexcept {
  return device.locks.several_open() ? std::max(device.locks.callers() - 1, 0) : 0;
}

bool Vci::outnumbered() const noexcept {
  const int guests = links != nullptr ? links->awake_count() : 0;
  return device.oversubscription.outnumbered(guests + other_threads());
}

bool Vci::crowded() noexcept {
  may_spin = !outnumbered() || cpu_watch.has_cpu_to_itself();
  return !may_spin;
}

void serialize_calls(Device& device) noexcept {
  if (device.locks.serial()) return;
  device.locks.serialize();
  Gauges& shared = device.tracer.gauges;
  device.for_each_vci([&](Vci& vci) {
    if (std::exchange(vci.gauges, &shared) != &shared) shared.add(vci.own_gauges);
  });
  device.contexts.for_each([&](MatchQueues& queues) { queues.gauges.totals = &shared; });
}

int waiting_threads(const Device& device) noexcept {
  int count = 0;
  device.for_each_vci([&](const Vci& vci) { count += vci.waiters.count; });
  return count;
}

Vci::~Vci() {
  for (Vc* const vc : own_job_vcs_) {
    if (vc != nullptr) vc->release();
  }
}

}  // namespace tern::ch3
