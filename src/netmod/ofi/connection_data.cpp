// A connection's fast paths: the stream of packets, to and from the fabric.

#include <rdma/fi_errno.h>

#include <cstring>

#include "netmod/ofi/connection.hpp"
#include "util/error.hpp"

namespace tern::netmod::ofi {
namespace {

// So that a peer outside MPI cannot take all of the provider's queue.
constexpr std::size_t kMaxSendsInFlight = 16;
constexpr std::size_t kMaxInjectBytes = 512;
// A copy of less costs no more than a second entry in a gathering send.
constexpr std::size_t kShortestLent = 8192;
static_assert(kMaxInjectBytes < Frame::kShortestPadded);

void append(Operation& message, const void* bytes, std::size_t length) noexcept {
  std::memcpy(message.buffer.get() + message.length, bytes, length);
  message.length += length;
}

}  // namespace

void Shared::arrived(std::span<const std::byte> message) noexcept {
  Envelope envelope{};
  if (message.size() < sizeof envelope) return;
  std::memcpy(&envelope, message.data(), sizeof envelope);
  const auto found = by_ticket.find(envelope.ticket);
  if (found != by_ticket.end()) found->second->arrived(envelope, message.subspan(sizeof envelope));
}

void Shared::finished(Operation& operation, int error) noexcept {
  operation.connection->finished(operation, error);
}

Sent Connection::send(const Header& header, std::span<const std::byte> payload, void* token,
                      bool may_defer) noexcept {
  if (fate_ != Fate::living || shared_.closed) {
    if (token == nullptr) return Sent::done;
    Wreck* const untold = shared_.untold_wreck(name_);
    (untold != nullptr ? untold->receipts : shared_.receipts).add(token, fate_ != Fate::failed);
    return Sent::pending;
  }
  const Frame frame{static_cast<std::uint32_t>(payload.size()), header};
  const bool defer =
      may_defer && payload.size() <= shared_.gather_limit / 2 && burst_.continues(shared_.polls);
  if (!defer && outbox_.empty() && can_post() && inject(frame, payload)) [[likely]] {
    if (may_defer) burst_.note_write();
    return Sent::done;
  }
  if (token == nullptr && outbox_.full()) return Sent::retry;
  outbox_.add(frame, payload, token, 0);
  if (!defer || outbox_.size() >= shared_.gather_limit) {
    pump();
    burst_.note_write();
  }
  if (defer || !round_) stir();
  note_backlog();
  return token == nullptr ? Sent::done : Sent::pending;
}

bool Connection::can_post() const noexcept {
  if (!flowing() || !round_->introduced || round_->said_bye ||
      (round_->sent - round_->confirmed >= fabric_->most_unconfirmed() && !round_->unpushed)) {
    return false;
  }
  const std::deque<Operation*>& sends = round_->sends;
  return sends.empty() || (sends.size() < kMaxSendsInFlight && sends.back()->posted);
}

bool Connection::inject(const Frame& frame, std::span<const std::byte> payload) noexcept {
  const Envelope cover = envelope(Envelope::Kind::bytes);
  const std::size_t size = sizeof cover + frame.size() + payload.size();
  if (size > std::min(kMaxInjectBytes, fabric_->inject_limit())) return false;
  std::byte message[kMaxInjectBytes];
  std::memcpy(message, &cover, sizeof cover);
  std::memcpy(message + sizeof cover, &frame, Frame::kBareSize);
  std::copy(payload.begin(), payload.end(), message + sizeof cover + Frame::kBareSize);
  if (fabric_->inject(round_->address, {message, size}) != 0) return false;
  ++round_->sent;
  return true;
}

void Connection::pump() noexcept {
  if (!flowing()) return;
  if (!round_->sends.empty() && !round_->sends.back()->posted) post(*round_->sends.back());
  // Providers can lose messages when two connect to each other at once, so the lower name speaks
  // first, even with nothing to say.
  if (!round_->introduced && shared_.host.name() <= name_ && !fabric_->both_speak_first()) {
    round_->introduced = true;
    send_next();
  }
  while (!outbox_.empty() && can_post()) send_next();
}

void Connection::send_next() noexcept {
  const bool push = round_->unpushed.has_value();
  Operation* message = new_operation(push ? Operation::Kind::push : Operation::Kind::send);
  if (message == nullptr) return;
  push ? fill_push(*message) : fill(*message);
  round_->sends.push_back(message);
  post(*message);
}

Operation* Connection::new_operation(Operation::Kind kind) noexcept try {
  Operation& operation = fabric_->new_operation(kind);
  operation.connection = this;
  return &operation;
} catch (const Error& error) {
  complain(error.what());
  return nullptr;
}

// Copies from the outbox until it meets a payload that is better lent or given a remote region.
void Connection::fill(Operation& message) noexcept {
  Fabric& fabric = *fabric_;
  Envelope cover = envelope(Envelope::Kind::bytes);
  message.number = round_->sent++;
  message.length = sizeof cover;
  while (!outbox_.empty() && message.length + sizeof(RemoteRegion) < fabric.gather_limit()) {
    iovec first{};
    outbox_.gather({&first, 1});
    std::span piece(static_cast<const std::byte*>(first.iov_base), first.iov_len);
    const std::size_t room = fabric.gather_limit() - message.length;
    const bool last = piece.size() == outbox_.size() && piece.size() >= kShortestLent;
    bool lend = outbox_.first_is_borrowed() && (piece.size() > room || last);
    if (lend && fabric.has_remote_regions() && piece.size() > fabric.message_limit()) {
      if (const std::size_t lead = fabric.lead_before_remote_region(piece.data(), message.length)) {
        piece = piece.first(lead);
        lend = false;
      } else if (const std::optional<RemoteRegion> remote_region = fabric.expose(message, piece)) {
        cover.kind = Envelope::Kind::bytes_and_remote_region;
        append(message, &*remote_region, sizeof *remote_region);
        if (fabric.pushes()) {
          round_->unpushed = remote_region;
        } else {
          outbox_.advance(remote_region->length, message.receipts);
        }
        break;
      }
    }
    if (lend && fabric.can_borrow()) {
      message.borrowed =
          piece.first(std::min(piece.size(), fabric.message_limit() - message.length));
      outbox_.advance(message.borrowed.size(), message.receipts);
      break;
    }
    append(message, piece.data(), std::min(room, piece.size()));
    outbox_.advance(std::min(room, piece.size()), message.receipts);
  }
  std::memcpy(message.buffer.get(), &cover, sizeof cover);
}

void Connection::fill_push(Operation& push) noexcept {
  const RemoteRegion remote_region = *std::exchange(round_->unpushed, std::nullopt);
  iovec first{};
  outbox_.gather({&first, 1});
  push.tag = remote_region.key;
  push.borrowed = {static_cast<const std::byte*>(first.iov_base), remote_region.length};
  outbox_.advance(remote_region.length, push.receipts);
}

bool Connection::post(Operation& message) noexcept {
  return message.posted = accepted(fabric_->send(round_->address, message));
}

bool Connection::accepted(ssize_t result) noexcept {
  if (result == -FI_EAGAIN) {
    stir();
  } else if (result != 0) {
    complain(fi_strerror(static_cast<int>(-result)));
  }
  return result == 0;
}

void Connection::finished(Operation& operation, int error) noexcept {
  operation.finished = true;
  stir();
  if (error != 0) return complain(fi_strerror(error));
  if (!round_->connected) note_connected();
  if (&operation == round_->read) {
    round_->read = nullptr;
    fabric_->recycle(operation);
    count_consumed();
    round_->owes_receipt |= !fabric_->pushes();  // the peer's memory is in use until it hears
    round_->inbox.filled(round_->remote_region.length);
  }
}

// In order, since one payload may be lent to several messages and its token goes with the last.
void Connection::retire_sends() noexcept {
  std::deque<Operation*>& sends = round_->sends;
  for (; !sends.empty() && sends.front()->finished; sends.pop_front()) {
    Operation& message = *sends.front();
    const bool has_remote_region = message.region && message.kind != Operation::Kind::fetch;
    if (has_remote_region && !precedes(message.number, round_->confirmed)) break;
    shared_.receipts.take(message.receipts, true);
    fabric_->recycle(message);
  }
}

void Connection::send_receipt() noexcept {
  const Envelope receipt = envelope(Envelope::Kind::receipt);
  if (fabric_->inject_limit() < sizeof receipt) {
    say(Word::tell, round_->consumed);
  } else if (!accepted(fabric_->inject(round_->address, std::as_bytes(std::span(&receipt, 1))))) {
    return;
  }
  round_->owes_receipt = false;
}

void Connection::note_connected() noexcept {
  round_->connected = round_->introduced = true;
  shared_.new_connections = true;
}

void Connection::confirm(std::uint32_t count) noexcept {
  if (precedes(round_->sent, count)) return complain("it confirmed what was not sent");
  if (precedes(round_->confirmed, count)) round_->confirmed = count;
  if (backlogged_ || round_->said_bye) stir();
}

void Connection::arrived(const Envelope& envelope, std::span<const std::byte> body) noexcept {
  Round& round = *round_;
  if (!round.connected) [[unlikely]] {
    note_connected();
  }
  confirm(envelope.consumed);
  if (envelope.kind == Envelope::Kind::receipt || !round.trouble.empty()) return;
  if (envelope.number == round.consumed && round.read == nullptr && flowing()) [[likely]] {
    consume(envelope.kind, body);
    if (!round.early.empty()) consume_early();
    if (round.awaited) stir();
  } else if (fabric_ != nullptr && envelope.number - round.consumed < fabric_->most_unconfirmed()) {
    round.early[envelope.number] = {envelope.kind, {body.begin(), body.end()}};
    if (!round.open) shared_.lifelines_due = true;
  } else {
    complain("it sent a message out of sequence");
  }
}

void Connection::consume(Envelope::Kind kind, std::span<const std::byte> body) noexcept {
  Round& round = *round_;
  const bool has_remote_region =
      kind == Envelope::Kind::bytes_and_remote_region && body.size() >= sizeof(RemoteRegion);
  if (has_remote_region) {
    std::memcpy(&round.remote_region, body.last(sizeof(RemoteRegion)).data(), sizeof(RemoteRegion));
    body = body.first(body.size() - sizeof(RemoteRegion));
  } else {
    count_consumed();  // first, so that a reply sent during delivery confirms it
  }
  if ((!has_remote_region && kind != Envelope::Kind::bytes) || !round.inbox.take(body) ||
      (has_remote_region &&
       (round.remote_region.length == 0 || round.remote_region.length > round.inbox.gap().size() ||
        !fabric_->has_remote_regions()))) {
    return complain("it sent a malformed packet");
  }
  if (!has_remote_region) return;
  round.read = new_operation(Operation::Kind::read);
  post_read();
}

void Connection::count_consumed() noexcept {
  if (++round_->consumed % (fabric_->most_unconfirmed() / 2) != 0) return;
  round_->owes_receipt = true;
  stir();
}

void Connection::consume_early() noexcept {
  while (flowing() && round_->read == nullptr) {
    const auto next = round_->early.extract(round_->consumed);
    if (next.empty()) return;
    consume(next.mapped().kind, next.mapped().body);
  }
}

void Connection::post_read() noexcept {
  Operation* read = round_->read;
  if (read == nullptr || read->posted) return;
  read->posted = accepted(
      fabric_->read(round_->address, *read, round_->remote_region, round_->inbox.gap().data()));
}

}  // namespace tern::netmod::ofi
