#include "mpid/ch3/protocol/held.hpp"

#include "util/memory_limits.hpp"

#include "mpid/ch3/protocol/envelope.hpp"
#include "mpid/ch3/protocol/rendezvous.hpp"
#include "mpid/ch3/vci/flow_control.hpp"
#include "mpid/ch3/vci/send_queue.hpp"

namespace tern::ch3 {
namespace {

// A process that tests, or waits for any of several, may be only slow. So the budget then doubles
// after a time for each of its bytes: 64 MiB a second if nothing else moves, and otherwise 4.
constexpr Nanoseconds kPaceAtStandstill = 15;
constexpr Nanoseconds kPaceInDoubt = 16 * kPaceAtStandstill;
// The others need not be still for all that time, or receivers could only grow one after another.
constexpr Nanoseconds kPaceOfStillness = 1;
// Each takes a request, which the budget does not count.
constexpr int kMostFetchesAtOnce = 1 << 16;

// A receive of the device's own, into the room of a message that has no receive yet.
class Fetch final : public Operation {
 public:
  Fetch() = default;
  Fetch(const Fetch&) = delete;
  Fetch& operator=(const Fetch&) = delete;
  // The request has been released, so this runs as it completes.
  ~Fetch() override {
    if (message == nullptr) return;
    const bool whole = request->status.error == MPI_SUCCESS;
    message->state = whole ? UnexpectedMessage::State::plain : UnexpectedMessage::State::cut_short;
    end_unexpected(*message);
  }

  [[nodiscard]] bool needs_library() const noexcept override { return false; }

  const Request* request = nullptr;
  UnexpectedMessage* message = nullptr;
};

// replace(message) puts the message with room for its data where the RTS was.
template <class Replace>
bool fetch(UnexpectedMessage& held, Replace replace) {
  Vci& vci = held.sender->vci;
  Request& receive = vci.requests.take(nullptr, std::make_unique<Fetch>());
  receive.released = true;
  UnexpectedMessage* const message = UnexpectedMessage::make_room_for(held);
  if (message == nullptr) return receive.complete(), false;
  auto& operation = static_cast<Fetch&>(*receive.operation);
  operation.request = &receive;
  operation.message = message;
  replace(*message);
  const Ref<Vc> sender = held.sender;
  const Rts rts = held.rts;
  held.destroy();
  receive.payload.open(Buffer::of_bytes(message->data(), rts.length));
  expect_from(vci, receive, sender.get());
  answer_rts(receive, *sender, rts);
  return true;
}

bool is_held_from(const UnexpectedMessage& message, const Vc& sender) noexcept {
  return message.is_held() && message.sender.get() == &sender;
}

// As many as the budget has room for.
void fetch_held(Vc& sender) {
  const HandlingPackets handling(
      sender.vci);  // so that no connection is made, and no packet comes in between
  int room = kMostFetchesAtOnce;
  const auto fetch_if_held = [&](UnexpectedMessage& message, auto replace) {
    if (room == 0 || !is_held_from(message, sender)) return;
    room = !overfills_budget(sender) && fetch(message, replace) ? room - 1 : 0;
  };
  sender.vci.requests.for_each([&](Request& request) {
    if (request.stage != Request::Stage::probed) return;
    fetch_if_held(*request.message,
                  [&](UnexpectedMessage& fetched) { request.message = &fetched; });
  });
  sender.vci.device.contexts.for_each([&](MatchQueues& queues) {
    for (UnexpectedMessage& message : queues.unexpected.in_order()) {
      fetch_if_held(message, [&](UnexpectedMessage& fetched) {
        queues.unexpected.replace(message, fetched);
      });
    }
  });
}

void turn_away_held(Vc& sender) noexcept {
  const HandlingPackets handling(sender.vci);
  const Budget& budget = sender.account.budget;
  const Refusal refusal{static_cast<std::uint64_t>(budget.limit()),
                        budget.tuning.unexpected_limit_given && budget.growth == 0};
  sender.vci.device.contexts.for_each([&](MatchQueues& queues) {
    for (UnexpectedMessage& held : queues.unexpected.in_order()) {
      if (!is_held_from(held, sender)) continue;
      const Header header{kRefusal, held.rts.send, 0, 0};
      queues.unexpected.remove(held);
      held.destroy();
      send_control(sender, header, refusal);
    }
  });
}

}  // namespace

void relieve(Vc& sender, const Standstill& found, Nanoseconds time) {
  Device& device = sender.vci.device;
  HeldMessages& holding = sender.holding;
  if (holding.messages == 0) return;
  if (std::exchange(holding.kept, sender.unexpected_eager) != sender.unexpected_eager) {
    holding.since = time;
  }
  if (overfills_budget(sender)) {
    const std::int64_t limit = device.budget.limit();
    const Nanoseconds held = time - holding.since;
    const bool stands_still = found.certain || (held / kPaceAtStandstill >= limit &&
                                                found.lasted / kPaceOfStillness >= limit);
    if (!stands_still && held / kPaceInDoubt < limit) return;
    // One that had to wait for other receivers to grow has served the time of two doublings.
    const bool overdue = stands_still && held / (3 * kPaceAtStandstill) >= limit;
    if (!grow_budget(sender.account, device.segment.rank_count(), overdue ? 4 : 2, stands_still)) {
      const Tuning& tuning = device.tuning;
      if (found.lasted > (found.certain ? tuning.short_patience : tuning.deadlock_patience)) {
        turn_away_held(sender);
      }
      return;
    }
  }
  device.holding_since = 0;
  fetch_held(sender);
}

bool handle_refusal(Vc& receiver, const Header& header, const Refusal& refusal) noexcept {
  Request* const send = request_at(header.target, Request::Stage::rts_sent, receiver);
  if (send == nullptr) return false;
  const bool by_user = refusal.set_by_user != 0;
  send->status.error = record_error(
      MPI_ERR_NO_MEM,
      fmt::format("rank {} must finish this send before rank {}{} can go on, but that rank "
                  "already keeps {} of messages that it has not received, {}, or receive them "
                  "sooner",
                  receiver.vci.device.job.rank, receiver.name.rank,
                  receiver.own_job ? "" : " of a connected job", size_text(refusal.limit),
                  by_user ? "which is all that TERN_UNEXPECTED_LIMIT allows; raise or unset that"
                          : "and has no memory left for TERN_UNEXPECTED_LIMIT to grow into; give "
                            "it more"));
  send->complete();
  return true;
}

}  // namespace tern::ch3
