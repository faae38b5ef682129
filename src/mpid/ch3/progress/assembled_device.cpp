#include "mpid/ch3/progress/assembled_device.hpp"

#include "mpid/ch3/progress/deadlock.hpp"
#include "mpid/ch3/progress/followers.hpp"
#include "mpid/ch3/progress/mismatch.hpp"
#include "mpid/ch3/protocol/dispatch.hpp"
#include "mpid/ch3/vci/send_queue.hpp"
#include "mpid/job/locality.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {

AssembledDevice::AssembledDevice(EarlyState& early, pmi::Client& launcher, bool all_ranks_call)
    : Device(early, launcher, [this](std::uint64_t job) { forget_job(first, job); }),
      first(*this, 0),
      network_(first) {
  vcis[0] = &first;
  completed_send = requests.at(0);
  network = &network_;
  first.links = &network_.links;
  for (Ref<MatchQueues>& queues : well_known_) queues = new MatchQueues(contexts, *first.gauges);
  if (segment.rank_count() > 1 && tuning.cross_memory != Tuning::CrossMemory::off) {
    nemesis::offer_own_memory(segment, job.ptracer);
  }
  if (segment.rank_count() > Locality::kMostUndivided) {
    segment.state(segment.own_rank()).locality = Locality::of_binding().packed();
  }
  network_.start(placement.may_span_nodes());
  if (placement.may_span_nodes()) network_.exchange(all_ranks_call);
  placement.settle(launcher);
  locks.listener = this;
}

AssembledDevice::~AssembledDevice() = default;

Vci& AssembledDevice::open_channel(int channel) {
  if (vcis[channel] != nullptr) return *vcis[channel];
  later_[channel] = std::make_unique<Vci>(*this, channel);
  vcis[channel] = later_[channel].get();
  locks.open_channel(channel);
  return *vcis[channel];
}

void AssembledDevice::loop_back(Vc& self, const Header& header, Bytes payload) noexcept {
  handle_packet(self, header, payload);
}

bool AssembledDevice::handle_stall(Vc& sender, const Header& header, Bytes payload) noexcept {
  if (header.kind == kSurvey || header.kind == kEcho) return handle_survey(sender, header, payload);
  return (header.kind == kWaitingIn || header.kind == kElsewhere) &&
         handle_comparison(sender, header, payload);
}

void AssembledDevice::letting_go(ChannelSet channels) noexcept {
  for_each_vci(tell_waiters, channels);
}

}  // namespace tern::ch3
