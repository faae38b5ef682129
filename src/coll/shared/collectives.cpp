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
  segment.end_call();
  return error;
}

// As transfers: one from each member to each that takes its data.
int run_and_report(CollectiveSegment& segment, const Call& call) {
  const Round first = segment.round();
  const std::uint64_t single_copies = segment.single_copies;
  const ch3::MemoryKind own_source =
      ch3::memory_kind_of(call.kind == Kind::bcast ? call.receive : call.send);
  segment.memory_log(segment.rank()).note(first, own_source);

  ch3::Transfer transfer{.context = &segment.comm(),
                         .tag = kBlockingTag,
                         .protocol = ch3::Protocol::direct,
                         .activity = activity_of(call)};
  const bool always_timed =
      call.receive.bytes() >= kAlwaysTimedBytes || first <= kAlwaysTimedRounds;
  transfer.weight = always_timed ? 1 : ch3::tracer().next_sample_weight();
  if (transfer.weight != 0) transfer.posted = transfer.started = now();
  if (const int error = run_unreported(segment, call); error != MPI_SUCCESS) return error;
  if (transfer.weight != 0) transfer.ended = now();
  transfer.transport = segment.single_copies != single_copies ? ch3::Transport::cross_memory
                                                              : ch3::Transport::shared_board;

  const ch3::MemoryKind own_destination = ch3::memory_kind_of(call.receive);
  for (int member = 0; member < segment.size(); ++member) {
    if (member == segment.rank()) continue;
    ch3::name_peer(transfer, segment.peer(member));
    transfer.rank = segment.rank_in_comm(member);
    if (const auto bytes = bytes_between(segment, call, segment.rank(), member)) {
      transfer.sent = true;
      transfer.bytes = *bytes;
      transfer.source_memory = own_source;
      transfer.destination_memory = ch3::MemoryKind::unknown;
      ch3::tracer().report(transfer);
    }
    if (const auto bytes = bytes_between(segment, call, member, segment.rank())) {
      transfer.sent = false;
      transfer.bytes = *bytes;
      transfer.source_memory = segment.memory_log(member).kind_in(first);
      transfer.destination_memory = own_destination;
      ch3::tracer().report(transfer);
    }
  }
  return MPI_SUCCESS;
}

}  // namespace tern::coll::shared
