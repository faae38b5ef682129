#include "mpi/rma/record.hpp"

#include "datatype/copy_loops.hpp"
#include "mpid/ch3/memory.hpp"

namespace tern::rma {
namespace {

class AwaitedAnswer final : public ch3::Operation {
 public:
  AwaitedAnswer(const Comm& comm, int rank) noexcept : comm_(comm), rank_(rank) {}
  [[nodiscard]] bool needs_library() const noexcept override { return false; }
  void explain(ch3::Explanation& why) const override { explain_serving(why, comm_, rank_); }

 private:
  const Comm& comm_;
  int rank_;
};

}  // namespace

ch3::Transfer begin_record(const Comm& comm, const Access& access, const Memory& memory) {
  const ch3::Process peer = comm.members->at(access.rank);
  const ch3::MemoryKind target_kind =
      memory.owner == nullptr ? ch3::memory_kind_of(Buffer(byte_at(memory.base + access.offset),
                                                           access.count, *access.type))
                              : ch3::MemoryKind::unknown;
  ch3::Transfer transfer;
  transfer.context = &comm;
  transfer.peer_job = peer.job->id();
  transfer.peer_rank = peer.rank;
  transfer.rank = access.rank;
  transfer.sent = access.action.input_for(1) != 0;
  transfer.protocol = ch3::Protocol::direct;
  transfer.activity = ch3::Activity::one_sided;
  transfer.source_memory = transfer.sent ? ch3::memory_kind_of(access.input) : target_kind;
  transfer.destination_memory = transfer.sent ? target_kind : ch3::memory_kind_of(access.output);
  transfer.bytes = access.bytes;
  transfer.weight = ch3::tracer().next_sample_weight();
  if (transfer.weight != 0) transfer.posted = transfer.started = now();
  return transfer;
}

void end_record(ch3::Transfer transfer, ch3::Transport transport) noexcept {
  transfer.transport = transport;
  if (transfer.weight != 0) transfer.ended = now();
  ch3::tracer().report(transfer);
}

void explain_serving(ch3::Explanation& why, const Comm& comm, int rank) {
  why.awaits(fmt::format("rank {} to serve one-sided operations", rank), &comm);
}

ch3::Request& make_request(Comm& comm, int rank) {
  return ch3::Request::make(&comm, std::make_unique<AwaitedAnswer>(comm, rank));
}

}  // namespace tern::rma
