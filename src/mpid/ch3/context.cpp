// Making, binding and ending contexts.
#include <algorithm>

#include "mpid/ch3/instance.hpp"

namespace tern::ch3 {

Context::Context(Device& device, MatchQueues& queues) noexcept
    : queues_(&queues), vci_(device.vcis[0]), context_id_(queues.id), gauges_(&queues.gauges) {
  queues.retain();
}

Context::Context(Device& device)
    : Context(device, *new MatchQueues(device.contexts, *device.vcis[0]->gauges)) {}

Context::Context() : Context(device()) {}

Context::Context(WellKnown id)
    : Context(device(), *device().contexts.find(static_cast<ContextId>(id), 0)) {}

Context::~Context() { queues_->release(); }

void Context::bind(Ref<RankMap> destinations, int own_rank, std::vector<ContextId> ids,
                   int channel) {
  Vci& vci = vci_->device.open_channel(channel);
  if (const std::optional<int> first = destinations->first_of_own_run()) {
    vcs_ = vci.own_job_vcs() + *first;
  } else {
    own_vcs_.assign(destinations->size(), nullptr);
    vcs_ = own_vcs_.data();
  }
  vci_ = &vci;
  channel_ = channel;
  gauges_->totals = vci.gauges;
  destinations_ = std::move(destinations);
  peer_count_ = destinations_->size();
  if (peer_count_ != 0) vci.device.contexts.confine(context_id_, channel);
  rank_ = own_rank;
  shared_id_ = ids.empty() ? context_id_ : ids[0];
  const bool all_alike = std::all_of(ids.begin(), ids.end(), [&](auto id) { return id == ids[0]; });
  ids_ = all_alike ? std::vector<ContextId>() : std::move(ids);
}

void Context::on_message(Task* task) const noexcept { queues_->listener = task; }

void Context::set_series(CollectiveSeries* series) const noexcept { queues_->series = series; }

bool Context::has_transfers() const noexcept {
  bool found = false;
  vci_->requests.for_each([&](const Request& request) {
    found |= request.context == this && request.stage >= Request::Stage::posted;
  });
  return found;
}

}  // namespace tern::ch3
