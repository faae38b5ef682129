// The packets of the channel device, the same over shared memory and every netmod.
#pragma once

#include "mpid/ch3/memory_kind.hpp"
#include "mpid/nemesis/record.hpp"

namespace tern::ch3 {

using nemesis::Bytes;
using nemesis::Header;

// Kinds, each with what its header holds and what its payload is.
enum Packet : std::uint32_t {
  kEager,       // mailbox, source, tag; the whole message
  kEagerStart,  // mailbox, source, tag; Terms. kEagerMore packets follow, with nothing between.
  kEagerMore,   // mailbox; the next bytes
  kAnnounce,    // mailbox, source, tag; Terms. Starts a rendezvous.
  kClear,       // the send's request; Terms. Asks for the data.
  kData,        // the receive's request; the next bytes
  kTaken,       // the send's request; Terms. The receiver needs no data sent.
  kCancel,      // mailbox; Terms naming the send's request
  kCancelled,   // the send's request; Terms
  kStall,       // as stall.hpp says; Terms
  kAsk,         // nothing; Terms. Asks for leave to send more eager data.
  kGrant,       // nothing; Terms with how much
};

// Above the packet's kind, a message's first header tells the kind of memory that it is sent from.
constexpr int kMemoryShift = 4;

constexpr Packet packet_of(std::uint32_t kind) noexcept {
  return static_cast<Packet>(kind % (1U << kMemoryShift));
}
constexpr Packet packet_of(const Header& header) noexcept { return packet_of(header.kind); }
constexpr void set_packet(Header& header, Packet packet) noexcept {
  header.kind += packet - packet_of(header);
}
constexpr std::uint32_t kind_for(Packet packet, MemoryKind memory) noexcept {
  return packet | (static_cast<std::uint32_t>(memory) - 1) << kMemoryShift;
}
constexpr MemoryKind memory_of(const Header& header) noexcept {
  return static_cast<MemoryKind>((header.kind >> kMemoryShift) % 4 + 1);
}
static_assert(kind_for(kEager, MemoryKind::system) == kEager);
static_assert(kind_for(kGrant, MemoryKind::win_allocate_shared) < nemesis::kKindLimit);

constexpr bool carries_data(const Header& header) noexcept {
  const Packet packet = packet_of(header);
  return packet == kEager || packet == kEagerMore || packet == kData;
}

struct Terms {
  [[nodiscard]] Bytes as_bytes() const noexcept { return std::as_bytes(std::span(this, 1)); }

  std::uint64_t bytes = 0;      // the message's length, or how much of it the receiver wants
  std::uint64_t address = 0;    // of a contiguous message in the sender, or in the shared heap
  std::uint32_t request = 0;    // the request of the side that sends these terms
  std::uint8_t contiguous = 0;  // the receiver can take data of any length straight into place
  std::uint8_t in_heap = 0;     // the message lies in the shared heap, or was taken from there
  std::uint8_t copied = 0;  // the receiver copied the data itself; in an offer, the budget holds it
  std::uint8_t memory = 0;  // the receiver's MemoryKind
};

}  // namespace tern::ch3
