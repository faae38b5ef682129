// The packets of the channel device, the same over shared memory and every netmod.
#pragma once

#include "mpid/ch3/memory_kind.hpp"
#include "mpid/nemesis/record.hpp"

namespace tern::ch3 {

using nemesis::Bytes;
using nemesis::Header;

// A message's first packet has this many kinds, which tell the kind of memory that it is sent from.
constexpr std::uint32_t kMemoryKinds = 8;

// Kinds, each with what its header holds and what its payload is.
enum Packet : std::uint32_t {
  kEager = 0 * kMemoryKinds,       // mailbox, source, tag; the whole message
  kEagerStart = 1 * kMemoryKinds,  // the same; Terms. kEagerMore follow, with nothing between.
  kAnnounce = 2 * kMemoryKinds,    // the same; Terms. Starts a rendezvous.
  kEagerMore = 3 * kMemoryKinds,   // mailbox; the next bytes

  kClear,      // the send's request; Terms. Asks for the data.
  kData,       // the receive's request; the next bytes
  kTaken,      // the send's request; Terms. The receiver needs no data sent.
  kPush,       // the send's request; an Exposure, as gpu_rendezvous.hpp says
  kPull,       // the receive's request; the same
  kRead,       // the receive's request and a key; Terms, as fabric_rendezvous.hpp says
  kFinished,   // the receive's request; Terms, whose length is 0 if a GPU's copy failed
  kCancel,     // mailbox; Terms naming the send's request
  kCancelled,  // the send's request; Terms
  kStall,      // as stall.hpp says; Terms
  kAsk,        // nothing; Terms. Asks for leave to send more eager data.
  kGrant,      // nothing; Terms with how much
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
static_assert(kMemoryKindNames.size() == kMemoryKinds && kGrant < nemesis::kKindLimit);

constexpr bool carries_data(const Header& header) noexcept {
  const Packet packet = packet_of(header);
  return packet == kEager || packet == kEagerMore || packet == kData;
}

struct Terms {
  [[nodiscard]] Bytes as_bytes() const noexcept { return std::as_bytes(std::span(this, 1)); }
  [[nodiscard]] bool is_on_gpu() const noexcept {
    return ch3::is_on_gpu(static_cast<MemoryKind>(memory));
  }

  std::uint64_t bytes = 0;  // the message's length, or how much of it the receiver wants
  // Of a contiguous message in the sender or in the shared heap, or else the id of its GPU. In
  // kClear, anything but 0 asks for an export, and is the same id if the receive's GPU is the same.
  std::uint64_t address = 0;
  std::uint32_t request = 0;    // the request of the side that sends these terms
  std::uint8_t contiguous = 0;  // the receiver can take data of any length straight into place
  std::uint8_t in_heap = 0;     // the message lies in the shared heap, or was taken from there
  std::uint8_t copied = 0;  // the receiver copied the data itself; in an offer, the budget holds it
  std::uint8_t memory = 0;  // the receiver's MemoryKind; in an offer, the sender's if it is a GPU's
};

}  // namespace tern::ch3
