#include "mpid/ch3/protocol/envelope.hpp"

#include "mpid/ch3/protocol/joint_copy.hpp"
#include "mpid/ch3/protocol/rendezvous.hpp"

namespace tern::ch3 {

namespace {

using Stage = Request::Stage;

void add_unexpected(MatchQueues& queues, UnexpectedMessage& message) noexcept {
  Vci& vci = message.sender->vci;
  queues.gauges.totals = vci.gauges;  // its context may not know its channel yet
  queues.unexpected.add(message);
  if (queues.listener == nullptr) return;
  queues.listener->join(vci.tasks, Task::Needs::channel);
  note_work(vci);
}

[[gnu::noinline]] void keep_whole_message(MatchQueues& queues, Vc& sender, const Header& header,
                                          Bytes payload) noexcept {
  auto* const message = UnexpectedMessage::make(sender, header, {.length = payload.size()});
  if (message == nullptr) return lose_message(sender);
  copy_bytes(message->data(), payload.data(), payload.size());
  add_unexpected(queues, *message);
}

void await_eager_data(Request& receive, Vc& sender) noexcept {
  receive.stage = Stage::arriving;
  receive.packet.kind = kEagerMore;
  receive.vc = &sender;
}

bool match_ticket(const Vc& sender, const Rts& rts) noexcept {
  return rts.ticket == 0 || ticket_of(sender, rts.ticket).match();
}

}  // namespace

bool drop_if_withdrawn(MatchQueues& queues, UnexpectedMessage& rts) noexcept {
  if (!ticket_of(*rts.sender, rts.rts.ticket).withdrawn()) return false;
  queues.unexpected.remove(rts);
  rts.destroy();
  return true;
}

bool take_unexpected(MatchQueues& queues, UnexpectedMessage& message) noexcept {
  queues.unexpected.remove(message);
  if (match_ticket(*message.sender, message.rts)) return true;
  message.destroy();
  return false;
}

bool handle_whole_message(Vc& sender, const Header& header, Bytes payload) noexcept {
  MatchQueues* const queues = sender.vci.queues_for(header.target);
  if (queues == nullptr) [[unlikely]] {
    return false;
  }
  Request* const receive = queues->posted.take(header);
  if (receive == nullptr) {
    keep_whole_message(*queues, sender, header, payload);
    return false;
  }
  const bool sated = queues->posted.empty();
  note_match(*receive, sender, header, payload.size());
  receive->payload.write(payload);
  receive->complete();
  return sated;
}

void handle_rts(Vc& sender, const Header& header, const Rts& rts) noexcept {
  MatchQueues* const queues = sender.vci.queues_for(header.target);
  if (queues == nullptr) return;
  if (Request* const receive = queues->posted.find(header)) {
    if (!match_ticket(sender, rts)) return;
    queues->posted.remove(*receive);
    note_match(*receive, sender, header, rts.length);
    return answer_rts(*receive, sender, rts);
  }
  ++sender.vci.rts_counts.unexpected;
  UnexpectedMessage* const message = UnexpectedMessage::make(sender, header, rts);
  message != nullptr ? add_unexpected(*queues, *message) : lose_message(sender);
}

void begin_eager(Vc& sender, const Header& header, std::size_t length) noexcept {
  MatchQueues* const queues = sender.vci.queues_for(header.target);
  sender.arriving_bytes = length;
  if (Request* const receive = queues != nullptr ? queues->posted.take(header) : nullptr) {
    note_match(*receive, sender, header, length);
    await_eager_data(*receive, sender);
    sender.arriving_receive = receive;
    return;
  }
  UnexpectedMessage* const message = UnexpectedMessage::make(sender, header, {.length = length});
  if (message == nullptr) return lose_message(sender);
  sender.arriving_unexpected = message;
  message->unwanted = queues == nullptr;
  if (queues != nullptr) add_unexpected(*queues, *message);
}

void continue_eager(Vc& sender, Bytes payload) noexcept {
  if (UnexpectedMessage* const message = sender.arriving_unexpected) {
    copy_bytes(message->data() + message->length() - sender.arriving_bytes, payload.data(),
               payload.size());
  } else {
    sender.arriving_receive->payload.write(payload);
  }
  sender.arriving_bytes -= payload.size();
  if (sender.arriving_bytes == 0) end_eager(sender);
}

void end_eager(Vc& sender) noexcept {
  sender.arriving_bytes = 0;
  if (sender.arriving_receive != nullptr) {
    return std::exchange(sender.arriving_receive, nullptr)->complete();
  }
  end_unexpected(*std::exchange(sender.arriving_unexpected, nullptr));
}

void receive_unexpected(Request& receive, UnexpectedMessage& message) noexcept {
  const Ref<Vc> sender = message.sender;
  if (message.is_arriving()) {
    message.claimant = &receive;
    // A fetch is a transfer of its own, through which any failure of the sender comes.
    if (message.fetched) return void(receive.stage = Stage::idle);
    return await_eager_data(receive, *sender);
  }
  set_status(receive, message.header, message.length());
  if (receive.tracked()) record_match(receive, *sender, message.header, message.transport);
  if (message.state == UnexpectedMessage::State::cut_short) {
    receive.complete_as_failed(*sender);
  } else if (message.is_rts()) {
    answer_rts(receive, *sender, message.rts);
  } else {
    receive.payload.write({message.data(), message.length()});
    receive.complete();
  }
  message.destroy();
}

void end_unexpected(UnexpectedMessage& message) noexcept {
  if (message.claimant != nullptr) {
    receive_unexpected(*message.claimant, message);
  } else if (message.unwanted) {
    message.destroy();
  }
}

}  // namespace tern::ch3
