#include "coll/shared/collectives.hpp"

#include "coll/core/activity.hpp"
#include "coll/core/tags.hpp"
#include "coll/shared/dispatch.hpp"
#include "coll/shared/gpu.hpp"
#include "gpu/watch.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::coll::shared {
namespace {

// From this length, reading the clock is too small a share of a call to be worth sampling.
constexpr std::size_t kAlwaysTimedBytes = 4096;
// A sample would miss the few collectives of a program that mostly sends.
constexpr Round kAlwaysTimedRounds = 1024;

// Nothing if the reader takes nothing from that writer.
std::optional<std::size_t> bytes_between(const CollectiveSegment& segment, const Call& call,
                                         int writer, int reader) noexcept {
  if (call.op != nullptr) return reduced_between(segment, call, writer, reader);
  if (call.kind != Kind::bcast) return std::min(call.send.bytes(), call.receive.bytes());
  return writer == call.root ? std::optional(call.receive.bytes()) : std::nullopt;
}

}  // namespace

int run_unreported(CollectiveSegment& segment, const Call& call) {
  const int error = gpu::may_be_in_use() ? run_near_gpu(segment, call) : dispatch(segment, call);
  if (error != kPaused) segment.end_call();
  return error;
}

Report::Report(CollectiveSegment& segment, const Call& call, int tag)
    : first_(segment.round()),
      single_copies_(segment.single_copies),
      own_source_(ch3::memory_kind_of(call.kind == Kind::bcast ? call.receive : call.send)),
      transfer_{.context = &segment.comm(),
                .tag = tag,
                .protocol = ch3::Protocol::direct,
                .activity = activity_of(call)} {
  segment.memory_log(segment.rank()).note(first_, own_source_);
  const bool always_timed =
      call.receive.bytes() >= kAlwaysTimedBytes || first_ <= kAlwaysTimedRounds;
  transfer_.weight = always_timed ? 1 : ch3::tracer().next_sample_weight();
  if (transfer_.weight != 0) transfer_.posted = transfer_.started = now();
}

void Report::submit(const CollectiveSegment& segment, const Call& call) {
  if (transfer_.weight != 0) transfer_.ended = now();
  transfer_.transport = segment.single_copies != single_copies_ ? ch3::Transport::cross_memory
                                                                : ch3::Transport::shared_board;
  const ch3::MemoryKind own_destination = ch3::memory_kind_of(call.receive);
  for (int member = 0; member < segment.size(); ++member) {
    if (member == segment.rank()) continue;
    ch3::name_peer(transfer_, segment.peer(member));
    transfer_.rank = segment.rank_in_comm(member);
    if (const auto bytes = bytes_between(segment, call, segment.rank(), member)) {
      transfer_.sent = true;
      transfer_.bytes = *bytes;
      transfer_.source_memory = own_source_;
      transfer_.destination_memory = ch3::MemoryKind::unknown;
      ch3::tracer().report(transfer_);
    }
    if (const auto bytes = bytes_between(segment, call, member, segment.rank())) {
      transfer_.sent = false;
      transfer_.bytes = *bytes;
      transfer_.source_memory = segment.memory_log(member).kind_in(first_);
      transfer_.destination_memory = own_destination;
      ch3::tracer().report(transfer_);
    }
  }
}

int run_and_report(CollectiveSegment& segment, const Call& call) {
  Report report(segment, call, kBlockingTag);
  const int error = run_unreported(segment, call);
  if (error == MPI_SUCCESS) report.submit(segment, call);
  return error;
}

}  // namespace tern::coll::shared
