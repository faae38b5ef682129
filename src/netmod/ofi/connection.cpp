// How a connection's rounds begin and end, and what is said on the lifeline.

#include "netmod/ofi/connection.hpp"

#include <cstring>

#include "netmod/tcp/tcp.hpp"
#include "util/bytes.hpp"
#include "util/error.hpp"
#include "util/secret.hpp"

namespace tern::netmod::ofi {
namespace {

// The fabric is broken once this many answers show no progress, though both sides kept polling.
constexpr int kMaxStrikes = 9;
constexpr std::uint32_t kFewestPolls = 64;

struct Opening {
  std::uint64_t ticket;
  HostLabel host;
  // The endpoint's name follows.
};

}  // namespace

bool Connection::hold(std::string_view lifeline_address, const Secret& secret) {
  if (!round_ && line_ == nullptr && fate_ != Fate::failed) {
    line_ = shared_.lifelines->connect(name_, lifeline_address, secret);
    shared_.lifelines_due = true;
    stir();
    if (line_ == nullptr) return false;
  }
  if (!lifeline_address.empty()) {
    lifeline_address_ = lifeline_address;
    secret_ = secret;
  }
  held_ = true;
  leaving_ = false;
  return true;
}

void Connection::release() noexcept {
  held_ = moved_ = false;
  leaving_ = true;
  stir();
}

bool Connection::begin_round() noexcept {
  stir();
  moved_ = false;
  const bool lost = fate_ == Fate::failed || shared_.untold_wreck(name_) != nullptr;
  Peer* peer = lost ? nullptr : shared_.host.attach(name_);
  if (peer == nullptr) return false;
  fate_ = Fate::living;
  round_.emplace(shared_.host, *peer);
  round_->ticket = make_random<std::uint64_t>();
  shared_.by_ticket[round_->ticket] = this;
  return true;
}

// A lifeline that ends in the middle of a round, and has not failed, was closed with its netmod.
void Connection::end_round() noexcept {
  if (!round_->over && filling()) fail("it closed its netmod in the middle of a packet", true);
  if (!round_->over) abandon(Fate::departed, true);
  Peer* const peer = round_->attached ? &round_->peer : nullptr;
  moved_ = round_->moving && held_ && fate_ == Fate::living;
  fabric_ = nullptr;
  shared_.by_ticket.erase(round_->ticket);
  round_.reset();
  leaving_ = !held_ && !outbox_.empty();
  stir();
  if (peer != nullptr) shared_.host.detach(*peer);
}

void Connection::say(Word word, std::uint32_t count, std::span<const std::byte> payload) noexcept {
  const Header header{
      {static_cast<std::uint32_t>(word), count, static_cast<std::uint32_t>(shared_.polls), 0}};
  if (line_ != nullptr) shared_.lifelines->send(*line_, header, payload, nullptr, false);
}

void Connection::hear(const Header& header, std::span<const std::byte> payload) noexcept {
  Round& round = *round_;
  if (!round.said_open) advance();
  if (round.over) return;
  const Word word{header.words[0]};
  if (round.open == (word == Word::open) || word > Word::abort) {
    complain("it sent a malformed packet");
  } else if (word == Word::open) {
    open(payload);
  } else if (word == Word::abort) {
    return fail(fmt::format("host {} gave up on its fabric connection to this process",
                            round.host_name.text()),
                true);
  } else if (word == Word::tell) {
    confirm(header.words[1]);
    if (std::exchange(round.asking, false)) judge_progress(header.words[2]);
  } else {
    round.awaited = header.words[1];
    round.heard_bye |= word == Word::bye;
    if (round.consumed != round.awaited) say(Word::tell, round.consumed);
  }
  // Now, since the lifeline may end before its poll does.
  if (round.trouble.empty()) advance();
}

void Connection::say_open() noexcept {
  round_->said_open = true;
  ++shared_.opening;
  try {
    fabric_ = &shared_.fabrics.at(tcp::own_end(*line_));
  } catch (const Error& error) {
    return complain(error.what());
  }
  ByteWriter writer;
  writer.put(Opening{round_->ticket, HostLabel::own()});
  const std::string payload = writer.bytes() + fabric_->name();
  say(Word::open, 0, std::as_bytes(std::span(payload)));
}

void Connection::open(std::span<const std::byte> payload) noexcept {
  if (fabric_ == nullptr) return;  // say_open() has complained
  Opening opening{};
  if (payload.size() <= sizeof opening) return complain("it sent a malformed packet");
  std::memcpy(&opening, payload.data(), sizeof opening);
  round_->peers_ticket = opening.ticket;
  round_->host_name = opening.host;
  std::vector<std::byte> name(payload.begin() + sizeof opening, payload.end());
  const auto known = shared_.contacts.find(name_);
  if (known == shared_.contacts.end() || known->second.fabric != fabric_ ||
      known->second.name != name) {
    forget_contact();
    const auto address = fabric_->add_address(name);
    if (!address) return complain("its fabric address is not usable from here");
    shared_.contacts[name_] = {fabric_, std::move(name), *address};
  }
  round_->address = shared_.contacts[name_].address;
  round_->open = true;
  round_->owes_receipt = fabric_->both_speak_first();  // as a greeting
  --shared_.opening;
}

void Connection::forget_contact() noexcept {
  if (const auto entry = shared_.contacts.extract(name_)) {
    entry.mapped().fabric->remove_address(entry.mapped().address);
  }
}

void Connection::advance() noexcept {
  const bool wants_line = round_ ? !round_->over : moved_ || !outbox_.empty();
  if (wants_line && line_ == nullptr) {
    line_ = shared_.lifelines->connect(name_, lifeline_address_, secret_);
    if (line_ == nullptr && begin_round()) {
      fail("its address is not known", false);
      end_round();
    }
  }
  if (!round_ || round_->over) return;
  if (!round_->said_open) say_open();
  if (!round_->trouble.empty()) {
    // A peer that closes its netmod says so on the lifeline before the fabric can complain.
    if (shared_.lifelines_due) return stir();
    say(Word::abort, 0);
    return fail(fmt::format("libfabric's {} provider lost host {}: {}", shared_.provider,
                            round_->host_name.text(), round_->trouble),
                false);
  }
  if (!round_->open) return;
  post_read();
  consume_early();
  if (round_->owes_receipt) send_receipt();  // after the next read, for which the link is idle
  retire_sends();
  pump();
  note_backlog();
  wind_down();
}

// Each side says bye after its last message. The round is over when both have had them all.
void Connection::wind_down() noexcept {
  Round& round = *round_;
  if (round.awaited && !precedes(round.consumed, *round.awaited)) {
    round.awaited.reset();
    say(Word::tell, round.consumed);
  }
  if ((leaving_ || round.heard_bye || round.moving) && !round.said_bye && !backlogged_ &&
      (round.exposed.empty() || round.heard_bye)) {
    // A peer that has said bye reads no more.
    while (!round.exposed.empty()) withdraw(round.exposed.begin()->first);
    round.said_bye = true;
    say(Word::bye, round.sent);
  }
  if (round.said_bye && round.heard_bye && !round.awaited && round.confirmed == round.sent) {
    round.over = true;
    drop_lifeline();
  }
}

bool Connection::settled() noexcept {
  if (!flowing()) return !backlogged_;
  if (backlogged_) return false;
  if (round_->confirmed == round_->sent) return true;
  if (std::exchange(round_->asked_for, round_->sent) != round_->sent) say(Word::ask, round_->sent);
  return false;
}

void Connection::watch() noexcept {
  if (!flowing() || round_->confirmed == round_->sent) return;
  if (!std::exchange(round_->asking, true)) say(Word::ask, round_->sent);
}

void Connection::judge_progress(std::uint32_t peers_polls) noexcept {
  Round& round = *round_;
  if (std::exchange(round.confirmed_at_strike, round.confirmed) != round.confirmed) {
    round.strikes = 0;
  }
  if (round.confirmed == round.sent) return;
  if (round.strikes++ == 0) {
    round.peers_polls_at_strike = peers_polls;
    round.polls_at_strike = shared_.polls;
  }
  if (round.strikes > kMaxStrikes && peers_polls - round.peers_polls_at_strike >= kFewestPolls &&
      shared_.polls - round.polls_at_strike >= kFewestPolls) {
    complain(
        "TCP reaches it, but the fabric carried nothing within TERN_PEER_TIMEOUT; check "
        "TERN_INTERFACES and TERN_OFI_PROVIDER");
  }
}

void Connection::complain(std::string trouble) noexcept {
  if (!round_->trouble.empty()) return;
  round_->trouble = std::move(trouble);
  shared_.lifelines_due = true;
  stir();
}

void Connection::lose_lifeline(std::string_view reason) noexcept {
  const bool unused = leaving_ && !round_->open && outbox_.empty();
  if (round_->over || unused) return;
  fail(reason, line_ != nullptr && tcp::peer_hung_up(*line_));
}

void Connection::fail(std::string_view reason, bool peer_let_go) noexcept {
  const bool was_filling = filling();
  Wreck* const wreck = abandon(Fate::failed, peer_let_go);
  if (!was_filling) return shared_.host.fail(round_->peer, reason);
  wreck->peer = &round_->peer;
  wreck->reason = reason;
  wreck->own_place = round_->inbox.take_buffer();
  round_->attached = false;
}

Wreck* Connection::abandon(Fate fate, bool peer_let_go) noexcept {
  fate_ = fate;
  Round& round = *round_;
  round.over = true;
  if (round.said_open && !round.open) --shared_.opening;
  shared_.by_ticket.erase(round.ticket);
  while (!round.exposed.empty()) withdraw(round.exposed.begin()->first);
  Wreck* const wreck = make_wreck(peer_let_go);
  // One payload may lie in several messages and the outbox, so all the tokens wait together.
  Receipts& receipts = wreck != nullptr ? wreck->receipts : shared_.receipts;
  for (Operation* operation : std::exchange(round.sends, {})) {
    receipts.take(operation->receipts,
                  fate == Fate::departed && operation->kind != Operation::Kind::fetch);
    if (operation->finished || !operation->posted) fabric_->recycle(*operation);
  }
  outbox_.abandon(fate == Fate::departed, receipts);
  note_backlog();
  // This prompts some providers to drop what they still have for the peer.
  forget_contact();
  fabric_ = nullptr;
  drop_lifeline();
  stir();
  return wreck;
}

void Connection::drop_lifeline() noexcept {
  if (line_ != nullptr) shared_.lifelines->release(*std::exchange(line_, nullptr));
}

void Connection::note_backlog() noexcept {
  const bool backlogged = !outbox_.empty() || (round_ && !round_->sends.empty());
  if (std::exchange(backlogged_, backlogged) == backlogged) return;
  shared_.backlogged = backlogged ? shared_.backlogged + 1 : shared_.backlogged - 1;
}

}  // namespace tern::netmod::ofi
