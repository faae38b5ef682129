#include "mpid/ch3/series.hpp"

#include <bit>

#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/outbound.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::ch3 {
namespace {

using CallId = CollectiveSeries::CallId;

Nanoseconds next_task_comparison = 0;

// Both packets have the receiver's mailbox in their header, and the rank that is waited for. Their
// terms hold the call, the sender's part in it, and the sender's mailbox.
Terms terms_of(CallId call, const Part& part, ContextId mailbox) noexcept {
  return {.bytes = part.length,
          .address = std::bit_cast<std::uint64_t>(std::array{call, part.signature}),
          .request = mailbox};
}

struct Awaited {
  const Context* context;
  CallId call;
  int rank;
};

// For a transfer of a collective that its other end has yet to match.
std::optional<Awaited> awaited_by(const Request& request) {
  const bool receives = request.stage == Request::Stage::posted;
  if (!receives && request.stage != Request::Stage::announced) return std::nullopt;
  const Context& context = *request.context;
  const CollectiveSeries* const series = context.queues().series;
  if (series == nullptr || request.packet.tag >= MPI_ANY_TAG) return std::nullopt;
  const std::optional<CallId> call = series->call_with(request.packet.tag);
  if (!call) return std::nullopt;
  if (receives) return Awaited{&context, *call, request.packet.source};
  const netmod::ProcessName name = request.peer->name;
  const Ref<Job> job = Job::named(name.job);
  return Awaited{&context, *call,
                 context.destinations().rank_of({job.get(), static_cast<int>(name.rank)})};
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
  void awaits_message(const Context& /*context*/, int /*source*/, int /*tag*/) override {}
  void any_will_do() override {}

  // Only now, since connecting may handle packets.
  void send() const noexcept {
    for (const Question& each : questions_) send_or_drop(*each.to, each.header, each.terms);
  }

 private:
  struct Question {
    Ref<Vc> to;
    Header header;
    Terms terms;
  };

  void add(const Awaited& awaited) {
    const auto [context, call, rank] = awaited;
    const Part own = context->queues().series->part_in(call).value_or(Part{});
    questions_.push_back({&context->destinations().peer(rank),
                          {kStall, context->context_id_at(rank), rank, kWaitingIn},
                          terms_of(call, own, context->context_id())});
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

void give_up_on(int rank, MatchQueues& mailbox, CallId call, const Part& theirs) {
  bool missed = false;
  engine().requests.for_each([&](Request& request) {
    if (request.context == nullptr || &request.context->queues() != &mailbox) return;
    const std::optional<Awaited> awaited = awaited_by(request);
    if (!awaited || awaited->call != call || awaited->rank != rank) return;
    missed = true;
    cancel(request);
  });
  mailbox.series->lose(call, rank, theirs, missed);
}

}  // namespace

Nanoseconds compare_waiter(Waiter& waiter, Nanoseconds time) noexcept {
  if (waiter.testing || waiter.since == 0) return kNever;
  const Nanoseconds patience = engine().tuning.short_patience;
  const Nanoseconds due = std::max(waiter.since + patience, waiter.next_comparison);
  if (time < due) return due;
  waiter.next_comparison = time + std::max(pause_after(time - waiter.since), patience);
  compare(waiter.explain);
  return waiter.next_comparison;
}

Nanoseconds compare_tasks(Nanoseconds time) noexcept {
  if (engine().tasks.empty()) return kNever;
  if (time < next_task_comparison) return next_task_comparison;
  const Nanoseconds patience = engine().tuning.short_patience;
  next_task_comparison = time + patience;
  compare([&](Explanation& why) {
    for (Task& task : engine().tasks) {
      const auto* const operation = dynamic_cast<const Operation*>(&task);
      if (operation == nullptr) continue;
      if (task.first_seen == 0) {
        task.first_seen = time;
      } else if (time >= task.next_comparison) {
        task.next_comparison = time + pause_after(time - task.first_seen);
        operation->explain(why);
      }
    }
  });
  return next_task_comparison;
}

void handle_comparison(Vc& sender, const Header& header, const Terms& terms) noexcept {
  const auto [call, signature] = std::bit_cast<std::array<std::int32_t, 2>>(terms.address);
  const Part theirs{signature, terms.bytes};
  MatchQueues* const mailbox = engine().mailboxes.find(header.target);
  if (mailbox != nullptr && mailbox->series == nullptr) return;
  const std::optional<Part> own = mailbox != nullptr ? mailbox->series->part_in(call) : Part{};
  if (!own) return;
  if (header.tag == kElsewhere) {
    if (own->signature != Part::kOver) give_up_on(header.source, *mailbox, call, theirs);
  } else if (*own != theirs && is_within_call(sender)) {
    send_control(sender, {kStall, terms.request, header.source, kElsewhere},
                 terms_of(call, *own, header.target));
  }
}

}  // namespace tern::ch3
