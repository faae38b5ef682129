#include "mpid/ch3/process.hpp"

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/outbound.hpp"

namespace tern::ch3 {

Ref<Vc> Vc::named(netmod::ProcessName name) {
  Vc*& known = engine().peers[name];
  if (known == nullptr) known = new Vc(name);
  return known;
}

Vc::Vc(netmod::ProcessName name)
    : allowance(first_allowance(name.job == engine().job.id)), name(name) {
  const Engine& all = engine();
  if (name.job != all.job.id) return;
  const auto rank = static_cast<int>(name.rank);
  if (all.placement.node_of(rank) != all.placement.node_of(all.job.rank)) return;
  path = rank == all.job.rank ? Path::self : Path::segment;
  host_rank = all.placement.host_rank_of(rank);
  if (path == Path::segment)
    outlet = nemesis::ShmSender(all.channel, all.doorbell, host_rank, baton);
}

Vc::~Vc() {
  engine().peers.erase(name);
  if (ever_asked) --engine().budget.asking_peers;
}

Ref<Job> Job::named(std::uint64_t id) {
  Job*& known = engine().jobs[id];
  if (known == nullptr) known = new Job(id);
  return known;
}

Job::~Job() {
  engine().jobs.erase(id_);
  for (Vc* peer : peers_) {
    if (peer == nullptr) continue;
    hang_up_when_sent(*peer);
    peer->release();
  }
}

Vc& Job::peer(int rank) {
  if (static_cast<std::size_t>(rank) >= peers_.size()) peers_.resize(rank + 1);
  if (peers_[rank] == nullptr) {
    const Ref<Vc> peer = Vc::named({id_, static_cast<std::uint64_t>(rank)});
    peer->hang_up_wanted = false;
    peer->retain();
    peers_[rank] = peer.get();
  }
  return *peers_[rank];
}

Vc* const* Job::own_peer_table() {
  peers_.resize(own_job_size());
  return peers_.data();
}

Job& own_job() noexcept { return *engine().own_job; }

int own_job_size() noexcept { return engine().job.size; }

Process self() noexcept { return {&own_job(), engine().job.rank}; }

Node node_of(Process process) {
  if (process.job == &own_job()) {
    return {process.job->id(), engine().placement.node_of(process.rank)};
  }
  const BusinessCard* const contact = process.job->peer(process.rank).contact.get();
  if (contact == nullptr) fail(MPI_ERR_INTERN, "a process of another job was never introduced");
  return {process.job->id(), contact->node};
}

void watch(Process process) { engine().network.connect(process.job->peer(process.rank)); }

}  // namespace tern::ch3
