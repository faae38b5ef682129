// The packets of the channel device, the same over shared memory and every netmod. Each is a Header
// and then data, or the struct of its name.
#pragma once

#include <cstring>
#include <optional>
#include <type_traits>

#include "mpid/memory/memory_kind.hpp"
#include "mpid/nemesis/record.hpp"
#include "mpid/nemesis/ticket.hpp"

namespace tern::ch3 {

using nemesis::Bytes;
using nemesis::Header;
using ContextId = std::uint32_t;

// A message's first packet has this many kinds, which tell the kind of memory that it is sent from.
constexpr std::uint32_t kMemoryKinds = 8;

// Each comment says what the header's target names. A first packet also has a source and a tag.
enum Packet : std::uint32_t {
  kEager = 0 * kMemoryKinds,       // a context. The whole message follows.
  kEagerStart = 1 * kMemoryKinds,  // a context. kEagerMore follow, with nothing between.
  kRts = 2 * kMemoryKinds,         // a context
  kEagerMore = 3 * kMemoryKinds,   // a context. The next bytes follow.
  kCts,                            // a send
  kShare,                          // a send
  kData,                           // a receive. The next bytes follow.
  kFin,                            // a send
  kPush,                           // a send; protocol/gpu_payload.hpp has its struct
  kPull,                           // a receive; the same
  kRead,                           // a receive
  kDataEnd,                        // a receive
  kCancel,                         // a context
  kCancelled,                      // a send
  kWithdrawn,                      // a context
  kRefusal,                        // a send
  kCreditRequest,                  // nothing. It has no struct.
  kCreditGrant,                    // nothing
  kSurvey,                         // nothing; progress/deadlock.cpp has its struct
  kEcho,                           // the same
  kWaitingIn,                      // a context; progress/mismatch.cpp has its struct
  kElsewhere,                      // the same
  kPacketLimit,
};

constexpr bool is_whole_message(std::uint32_t kind) noexcept { return kind < kEagerStart; }

constexpr Packet packet_of(std::uint32_t kind) noexcept {
  return static_cast<Packet>(kind < kEagerMore ? kind - kind % kMemoryKinds : kind);
}
constexpr Packet packet_of(const Header& header) noexcept { return packet_of(header.kind); }

// From one of a message's first packets to another.
constexpr void set_packet(Header& header, Packet packet) noexcept {
  header.kind += packet - packet_of(header);
}

constexpr std::uint32_t kind_for(Packet packet, MemoryKind memory) noexcept {
  return packet + (static_cast<std::uint32_t>(memory) - 1) % kMemoryKinds;
}
constexpr MemoryKind memory_of(const Header& header) noexcept {
  return static_cast<MemoryKind>((header.kind + 1) % kMemoryKinds);
}
static_assert(kind_for(kEager, MemoryKind::system) == kEager);
static_assert(kMemoryKindNames.size() == kMemoryKinds && kPacketLimit < nemesis::kKindLimit - 8);

constexpr bool carries_data(const Header& header) noexcept {
  const Packet packet = packet_of(header);
  return packet == kEager || packet == kEagerMore || packet == kData;
}

struct EagerStart {
  std::uint64_t length;
};
static_assert(sizeof(EagerStart) == 8);

enum class Place : std::uint16_t {
  unstated,
  private_memory,  // one run, at that address in its owner
  shared_heap,     // one run, at that offset
  gpu,             // on the GPU that has that id
};

// Where a buffer lies, for another process.
struct Region {
  std::uint64_t address = 0;
  Place place = Place::unstated;
  bool huge = false;  // private memory that is believed to lie on huge pages
};

// Ready to send: a long or synchronous message, whose data stays at the sender.
struct Rts {
  [[nodiscard]] Region data() const noexcept {
    return {address, static_cast<Place>(place), huge != 0};
  }
  void set_data(Region region) noexcept {
    address = region.address;
    place = static_cast<std::uint32_t>(region.place);
    huge = region.huge ? 1 : 0;
  }

  std::uint64_t length = 0;
  std::uint64_t address = 0;
  std::uint32_t send : 27 = 0;
  std::uint32_t place : 2 = 0;
  std::uint32_t huge : 1 = 0;
  std::uint32_t held : 1 = 0;         // it would have been eager but for the receiver's budget
  std::uint32_t nonblocking : 1 = 0;  // so the sender may be outside MPI
  nemesis::TicketId ticket = 0;       // only within a segment
};
static_assert(sizeof(Rts) == 24);

// Clear to send: the receiver wants that much of the data.
struct Cts {
  std::uint64_t length = 0;
  // Anything but 0 asks for an export. It is the id of the sender's GPU if the receive is on it
  // too.
  std::uint64_t gpu = 0;
  std::uint32_t receive = 0;
  std::uint16_t contiguous = 0;  // the receiver can take data of any length straight into place
  std::uint16_t memory = 0;      // the receive's MemoryKind
};
static_assert(sizeof(Cts) == 24);

// A CTS that leaves it to the ticket whether the data is streamed or copied jointly.
struct Share {
  std::uint64_t length = 0;
  std::uint64_t address = 0;  // of the receive's buffer
  std::uint32_t receive = 0;
  Place place = Place::unstated;
  std::uint16_t memory = 0;  // the receive's MemoryKind
};
static_assert(sizeof(Share) == 24);

// The receiver has all that it wants, and the send is complete.
struct Fin {
  enum class Copy : std::uint16_t { none, cross_memory, shared_heap, exported };

  Copy copy = Copy::none;
  std::uint16_t memory = 0;  // the receive's MemoryKind
};
static_assert(sizeof(Fin) == 4);

// The receiver's card may read the data (protocol/fabric_rendezvous.hpp).
struct Read {
  std::uint64_t address;
  std::uint64_t key;
  std::uint64_t send;
};
static_assert(sizeof(Read) == 24);

// Follows the data of a send from a GPU, which is good only if the GPU's copies succeeded.
struct DataEnd {
  std::uint16_t failed = 0;
  std::uint16_t pushed = 0;  // the sender copied the data into the receiver's exported memory
};
static_assert(sizeof(DataEnd) == 4);

struct Cancel {
  std::uint32_t send;
};
static_assert(sizeof(Cancel) == 4);

struct Cancelled {
  ContextId context;
};
static_assert(sizeof(Cancelled) == 4);

// That send has been cancelled by its ticket, and is complete.
struct Withdrawn {
  std::uint32_t send;
  nemesis::TicketId ticket;
};
static_assert(sizeof(Withdrawn) == 8);

// The budget cannot grow to hold that send (protocol/held.hpp).
struct Refusal {
  std::uint64_t limit;
  std::uint64_t set_by_user;
};
static_assert(sizeof(Refusal) == 16);

// Zero is a refusal.
struct CreditGrant {
  std::uint64_t bytes;
};
static_assert(sizeof(CreditGrant) == 8);

template <class Body>
Bytes bytes_of(const Body& body) noexcept {
  return std::as_bytes(std::span(&body, 1));
}

// Nothing unless the payload has that struct's size.
template <class Body>
std::optional<Body> body_in(Bytes payload) noexcept {
  if (payload.size() != sizeof(Body)) return std::nullopt;
  Body body;
  std::memcpy(&body, payload.data(), sizeof body);
  return body;
}

// The struct of a packet that waits to be sent.
class PacketBody {
 public:
  static constexpr std::size_t kRoom = 24;

  PacketBody() = default;
  PacketBody(const PacketBody&) = delete;
  PacketBody& operator=(const PacketBody&) = delete;

  template <class Body>
  void set(const Body& body) noexcept {
    static_assert(std::has_unique_object_representations_v<Body> && sizeof body <= sizeof room_);
    std::memcpy(room_.data(), &body, sizeof body);
    bytes_ = {room_.data(), sizeof body};
  }
  // For a longer one, which the caller keeps.
  void refer_to(Bytes bytes) noexcept { bytes_ = bytes; }

  template <class Body>
  [[nodiscard]] Body get() const noexcept {
    return body_in<Body>(bytes_).value_or(Body{});
  }
  [[nodiscard]] Bytes bytes() const noexcept { return bytes_; }

 private:
  Bytes bytes_;
  alignas(std::uint64_t) std::array<std::byte, kRoom> room_{};
};

}  // namespace tern::ch3
