#include "mpid/ch3/progress/mismatch.hpp"

#include "mpid/ch3/core/series.hpp"
#include "mpid/ch3/progress/stall.hpp"
#include "mpid/ch3/protocol/cancel.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {
namespace {

using CallId = CollectiveSeries::CallId;

// The struct of both packets, whose header's source is the rank that is waited for. A question's
// tag is the rank that waits.
struct ComparisonPacket {
  ComparisonPacket() = default;
  ComparisonPacket(CallId call, const Part& part, ContextId sender) noexcept
      : length(part.length), call(call), signature(part.signature), sender(sender) {}

  std::uint64_t length;  // of the sender's part
  CallId call;
  std::int32_t signature;
  ContextId sender;  // its context id
};
static_assert(sizeof(ComparisonPacket) == 24);

// By a search, since a rank map builds its index at first use, and several channels share it.
int rank_of(const Context& context, const Vc& vc) noexcept {
  int rank = 0;
  while (context.known_vc(rank) != &vc) ++rank;
  return rank;
}

struct Awaited {
  const Context* context;
  CallId call;
  int rank;
};

// For a transfer of a collective that its other end has yet to match.
std::optional<Awaited> awaited_by(const Request& request) {
  const bool receives = request.stage == Request::Stage::posted;
  if (!receives && request.stage != Request::Stage::rts_sent) return std::nullopt;
  const Context& context = *request.context;
  const CollectiveSeries* const series = context.queues().series;
  if (series == nullptr || request.packet.tag >= MPI_ANY_TAG) return std::nullopt;
  const std::optional<CallId> call = series->call_with(request.packet.tag);
  if (!call) return std::nullopt;
  if (receives) return Awaited{&context, *call, request.packet.source};
  return Awaited{&context, *call, rank_of(context, *request.vc)};
}

class Comparison final : public Explanation {
 public:
  void awaits(const Request& request) override {
    if (const std::optional<Awaited> awaited = awaited_by(request)) add(*awaited);
  }
  void awaits_collective(const Context& context, int rank) override {
    if (const auto call = context.queues().series->call_with({})) add({&context, *call, rank});
  }
  void awaits(std::string_view /*what*/, const Context* /*context*/, int /*rank*/) override {}
  // A nonblocking collective that waits in shared memory speaks of the message that it saves.
  void awaits_message(const Context& context, int source, int tag) override {
    const CollectiveSeries* const series = context.queues().series;
    if (series == nullptr || tag >= MPI_ANY_TAG || source < 0) return;
    if (const auto call = series->call_with(tag)) add({&context, *call, source});
  }
  void any_will_do() override {}

  // Only now, since connecting may handle packets.
  void send() const noexcept {
    for (const Question& each : questions_)
      send_or_drop(*each.to, each.header, bytes_of(each.packet));
  }

 private:
  struct Question {
    Ref<Vc> to;
    Header header;
    ComparisonPacket packet;
  };

  void add(const Awaited& awaited) {
    const auto [context, call, rank] = awaited;
    const Part own = context->queues().series->part_in(call, rank).value_or(Part{});
    questions_.push_back({&context->vc(rank),
                          {kWaitingIn, context->context_id_at(rank), rank, context->rank()},
                          {call, own, context->context_id()}});
  }

  std::vector<Question> questions_;
};

void compare(Explainer explain) noexcept {
  try {
    Comparison comparison;
    explain(comparison);
    comparison.send();
  } catch (const std::bad_alloc&) {
    return;  // as if the packets were lost
  }
}

void give_up_on(Vci& vci, int rank, MatchQueues& queues, CallId call, const Part& theirs) {
  bool missed = false;
  vci.requests.for_each([&](Request& request) {
    if (request.context == nullptr || &request.context->queues() != &queues) return;
    const std::optional<Awaited> awaited = awaited_by(request);
    if (!awaited || awaited->call != call || awaited->rank != rank) return;
    missed = true;
    cancel(request);
  });
  queues.series->lose(call, rank, theirs, missed);
}

}  // namespace

Nanoseconds compare_waiter(const Device& device, Waiter& waiter, Nanoseconds time) noexcept {
  if (waiter.testing || waiter.since == 0) return kNever;
  const Nanoseconds patience = device.tuning.short_patience;
  const Nanoseconds due = std::max(waiter.since + patience, waiter.next_comparison);
  if (time < due) return due;
  waiter.next_comparison = time + std::max(pause_after(time - waiter.since), patience);
  compare(waiter.explain);
  return waiter.next_comparison;
}

Nanoseconds compare_tasks(Device& device, Nanoseconds time) noexcept {
  bool any = false;
  device.for_each_vci([&](const Vci& vci) { any |= !vci.tasks.empty(); });
  if (!any) return kNever;
  if (time < device.next_task_comparison) return device.next_task_comparison;
  const Nanoseconds patience = device.tuning.short_patience;
  device.next_task_comparison = time + patience;
  compare([&](Explanation& why) {
    device.for_each_vci([&](Vci& vci) {
      vci.tasks.for_each([&](Task& task) {
        const auto* const operation = dynamic_cast<const Operation*>(&task);
        if (operation == nullptr) return;
        if (task.first_seen == 0) {
          task.first_seen = time;
        } else if (time >= task.next_comparison) {
          task.next_comparison = time + pause_after(time - task.first_seen);
          operation->explain(why);
        }
      });
    });
  });
  return device.next_task_comparison;
}

bool handle_comparison(Vc& sender, const Header& header, Bytes payload) noexcept {
  const std::optional<ComparisonPacket> packet = body_in<ComparisonPacket>(payload);
  if (!packet) return false;
  const Part theirs{packet->signature, packet->length};
  MatchQueues* const queues = sender.vci.queues_for(header.target);
  if (queues != nullptr && queues->series == nullptr) return true;
  const int peer = header.kind == kElsewhere ? header.source : header.tag;
  const std::optional<Part> own =
      queues != nullptr ? queues->series->part_in(packet->call, peer) : Part{};
  if (!own) return true;
  if (header.kind == kElsewhere) {
    if (own->signature != Part::kOver) {
      give_up_on(sender.vci, header.source, *queues, packet->call, theirs);
    }
  } else if (*own != theirs && is_within_call(sender)) {
    send_control(sender, {kElsewhere, packet->sender, header.source, 0},
                 ComparisonPacket(packet->call, *own, header.target));
  }
  return true;
}

}  // namespace tern::ch3
