// Turns one connection's bytes into packets. It holds memory only for a packet that has arrived in
// part and that the host did not place.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "netmod/frame.hpp"

namespace tern::netmod {

class Inbox {
 public:
  Inbox(Host& host, Peer& peer) noexcept : host_(host), peer_(peer) {}

  // Where the next bytes belong, if a payload is in progress. Tell filled() of those put there.
  [[nodiscard]] std::span<std::byte> gap() const noexcept { return gap_; }
  void filled(std::size_t count) noexcept;
  // For a gap that may be written after the inbox has gone. Null if the host placed the payload.
  std::unique_ptr<std::byte[]> take_buffer() noexcept { return std::move(buffer_); }

  // False if the peer broke the protocol.
  [[nodiscard]] bool take(std::span<const std::byte> bytes) noexcept;

  [[nodiscard]] Goodbye goodbye() const noexcept { return goodbye_; }

 private:
  bool await_payload() noexcept;

  Host& host_;
  Peer& peer_;
  Frame frame_{};
  std::size_t frame_filled_ = 0;
  std::span<std::byte> gap_;
  std::unique_ptr<std::byte[]> buffer_;
  Goodbye goodbye_ = Goodbye::none;
};

}  // namespace tern::netmod
