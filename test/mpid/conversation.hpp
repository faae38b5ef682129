// The device under arbitrary packets from a process of another job. Most make sense, so that
// a conversation gets somewhere before one of them ends it. A broken rule throws.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <stdexcept>

#include "datatype/construct.hpp"
#include "mpid/ch3/device.hpp"
#include "mpid/ch3/instance.hpp"
#include "mpid/ch3/process.hpp"
#include "mpid/ch3/protocol/dispatch.hpp"
#include "mpid/ch3/protocol/failure.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::ch3::test {

using Stage = Request::Stage;

constexpr std::size_t kLongest = 200;
constexpr std::size_t kRingCapacity = 4096;
constexpr std::byte kSent{0x5a};

inline void require(bool rule_holds, const char* otherwise) {
  if (!rule_holds) throw std::logic_error(otherwise);
}

// A send or receive, in zeroed memory that is longer than its buffer.
struct Transfer {
  Request* request = nullptr;
  bool receives = false;
  std::size_t room = 0;
  std::size_t stride = 1;
  std::vector<std::byte> memory = std::vector<std::byte>(4 * kLongest);
};

struct Tally {
  int received = 0;
  int truncated = 0;
  int sent = 0;
  int cancelled = 0;
  int placed = 0;
  int rejected = 0;
};

class Conversation {
 public:
  // A number below the limit; 0 is no limit.
  using Choices = std::function<std::uint64_t(std::uint64_t limit)>;

  Conversation(Choices choices, Tally& tally) : choose_(std::move(choices)), tally_(tally) {
    const Ref<Job> stranger = job_named(~own_job().id());
    context_->bind(make_ref<RankMap>(*stranger, 0, 1, 1), 0);
    peer_ = &context_->vc(0);
    // Nobody reads the replies, so in a long conversation they back up.
    peer_->shm_sender = {{ring_.data(), kRingCapacity}, {awake_, -1}};
  }

  void run() {
    for (int step = 0; step < 150 && !peer_->failed(); ++step) {
      if (one_in(3)) {
        act_as_user();
      } else {
        deliver_packet();
      }
    }
    tally_.rejected += peer_->failed() ? 1 : 0;
    fail_vc(*peer_, "the conversation is over");
    while (!probed_.empty()) receive_probed();
    for (const Transfer& transfer : transfers_) check_and_release(transfer);
  }

 private:
  std::uint32_t below(std::size_t limit) { return choose_(limit); }
  bool one_in(std::size_t times) { return below(times) == times - 1; }
  int any_tag() { return static_cast<int>(below(3)); }

  // Leaves most fields alone, and makes the rest a little or very wrong.
  template <class Field>
  void spoil(Field& field) {
    if (!one_in(300)) return;
    field = static_cast<Field>(one_in(2) ? below(12) : choose_(0) >> below(64));
  }

  Request* any_request(Stage stage) {
    Request* found = nullptr;
    for (const Transfer& each : transfers_) {
      if (each.request->stage == stage && (found == nullptr || one_in(2))) found = each.request;
    }
    return found;
  }

  Buffer new_buffer(bool receives) {
    Transfer& made = transfers_.emplace_back();
    made.receives = receives;
    made.room = below(kLongest);
    if (!one_in(3)) return Buffer::of_bytes(made.memory.data(), made.room);
    made.stride = 2;
    type_ = make_vector(static_cast<Count>(made.room), 1, 2, Datatype::predefined(MPI_BYTE));
    return {made.memory.data(), 1, *type_};
  }

  void receive_probed() {
    begin_probed_receive(*probed_.front(), new_buffer(true));
    transfers_.back().request = probed_.front();
    probed_.pop_front();
  }

  void act_as_user() {
    const int source = one_in(3) ? MPI_ANY_SOURCE : 0;
    const int tag = one_in(3) ? MPI_ANY_TAG : any_tag();
    const std::uint32_t choice = below(8);
    if (choice < 3) {
      Request& receive = start_receive(*context_, new_buffer(true), source, tag);
      transfers_.back().request = &receive;
    } else if (choice < 5) {
      Request& send = start_send(*context_, new_buffer(false), 0, 0, SendMode::synchronous);
      transfers_.back().request = &send;
    } else if (choice == 5) {
      if (!transfers_.empty()) cancel(*transfers_[below(transfers_.size())].request);
    } else if (choice == 6) {
      const std::optional<Status> found = probe(*context_, source, tag);
      if (!found || found->error != MPI_SUCCESS) return;
      require(found->source == 0, "a probe names a rank that does not exist");
      probed_.push_back(take_probed(*context_, *found));
    } else if (!probed_.empty()) {
      receive_probed();
    }
  }

  template <class Body>
  static std::vector<std::byte> with(const Body& body) {
    return {bytes_of(body).begin(), bytes_of(body).end()};
  }

  // An answer about a request that is at the right stage for it, or else nothing.
  std::optional<std::vector<std::byte>> invent_answer(Header& header) {
    const bool to_receive = header.kind == kData || header.kind == kDataEnd;
    const Request* const partner = any_request(to_receive ? Stage::arriving : Stage::rts_sent);
    if (partner == nullptr) return std::nullopt;
    const ContextId context = std::exchange(header.target, partner->index);
    const std::size_t wanted = partner->payload.remaining();
    switch (header.kind) {
      case kData:
        return std::vector(one_in(2) ? wanted : below(wanted), kSent);
      case kCts:
        return with(Cts{wanted, choose_(0), below(8), one_in(2)});
      case kFin:
        return with(Fin{static_cast<Fin::Copy>(below(4))});
      case kCancelled:
        return with(Cancelled{context});
      case kRefusal:
        return with(Refusal{choose_(0), below(2)});
      default:
        return one_in(20) ? std::optional(with(DataEnd{one_in(2), one_in(2)})) : std::nullopt;
    }
  }

  // Fills in the header of a packet that the peer might rightly send now, and gives its payload.
  std::vector<std::byte> invent(Header& header) {
    constexpr std::array kKinds{kEager, kEagerStart,    kRts,        kCts,       kData,
                                kFin,   kDataEnd,       kCancel,     kCancelled, kRefusal,
                                kData,  kCreditRequest, kCreditGrant};
    header = {kKinds[below(kKinds.size())], context_->context_id(), 0, any_tag()};
    const std::size_t length = 1 + below(kLongest);
    if (peer_->arriving_bytes != 0) {
      header.kind = kEagerMore;
      return std::vector(1 + below(std::min(peer_->arriving_bytes, kLongest)), kSent);
    }
    switch (header.kind) {
      case kEager:
        break;
      case kEagerStart:
        return with(EagerStart{length});
      case kRts:
        return with(Rts{length, choose_(0), below(8), below(3)});
      case kCancel:
        return with(Cancel{below(8)});
      case kCreditRequest:
        return {};
      case kCreditGrant:
        return with(CreditGrant{length});
      default:
        if (auto answer = invent_answer(header)) return *answer;
    }
    header = {kEager, context_->context_id(), 0, any_tag()};
    return std::vector(length - 1, kSent);
  }

  void deliver_packet() {
    Header header{};
    std::vector<std::byte> payload = invent(header);
    std::size_t length = payload.size();
    if (one_in(300)) header.kind = below(kPacketLimit + 1);
    spoil(header.kind);
    spoil(header.target);
    spoil(header.source);
    spoil(header.tag);
    spoil(length);
    length %= 2 * kLongest;
    payload.resize(length);
    if (carries_data(header)) {
      std::ranges::fill(payload, kSent);
    } else {
      for (std::size_t at = 0; at < length; at += 2) spoil(payload[at]);
    }
    // A message for a well-known context would outlast the conversation.
    const Packet packet = packet_of(header);
    if (packet == kEager || packet == kEagerStart || packet == kRts) {
      header.target = std::max(header.target, static_cast<ContextId>(WellKnown::self) + 1);
    }
    // An eager message is given its room at once, so only short and impossible ones are cheap.
    if (const auto start = body_in<EagerStart>(payload);
        packet == kEagerStart && start && start->length <= netmod::kMaxPayload) {
      payload = with(EagerStart{start->length % 65536});
    }

    std::byte* const place = one_in(2) ? place_packet(*peer_, header, length) : nullptr;
    if (place == nullptr) {
      handle_packet(*peer_, header, payload);
      return;
    }
    ++tally_.placed;
    if (one_in(2)) act_as_user();
    if (one_in(100)) fail_vc(*peer_, "it died while a netmod held a place");
    std::copy(payload.begin(), payload.end(), place);
    finish_placed_packet(*peer_, header, length);
  }

  void check_and_release(const Transfer& transfer) {
    require(transfer.request->done, "a request never completed");
    const Status status = transfer.request->status;
    transfer.request->release();
    const bool succeeded = status.error == MPI_SUCCESS && !status.cancelled;
    const bool received = succeeded && transfer.receives;
    require(status.bytes <= transfer.room, "a status counts more than its buffer holds");
    require(!received || status.source == 0, "a status names a rank that does not exist");
    std::vector<std::byte> expected(transfer.memory.size());
    for (std::size_t i = 0; i < status.bytes; ++i) {
      const std::size_t at = i * transfer.stride;
      expected[at] = received ? kSent : transfer.memory[at];
    }
    require(transfer.memory == expected, "a buffer or its surroundings hold the wrong bytes");
    tally_.received += received ? 1 : 0;
    tally_.sent += succeeded && !received ? 1 : 0;
    tally_.cancelled += status.cancelled ? 1 : 0;
    tally_.truncated += !succeeded && status.bytes != 0 && status.bytes == transfer.room ? 1 : 0;
  }

  Choices choose_;
  Tally& tally_;
  alignas(nemesis::kApart) std::array<std::byte, nemesis::ring_footprint(kRingCapacity)> ring_{};
  std::atomic<nemesis::WakeState> awake_ = nemesis::WakeState::fenced;
  Ref<Context> context_ = make_ref<Context>();
  Ref<Vc> peer_;
  Ref<Datatype> type_;
  std::deque<Transfer> transfers_;
  std::deque<Request*> probed_;
};

// After start_device().
inline void converse(Conversation::Choices choices, Tally& tally) {
  Conversation(std::move(choices), tally).run();
  progress();
  bool left = !device().first.vcs.empty() || device().first.requests.netmod_waits.count != 0;
  device().first.requests.for_each([&](const Request& /*request*/) { left = true; });
  require(!left, "a request or a peer was left behind");
}

}  // namespace tern::ch3::test
