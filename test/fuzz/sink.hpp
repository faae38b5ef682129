// Stands in for the device, as a netmod's host.
#pragma once

#include <cstdlib>

#include "tern/netmod.hpp"

namespace tern::netmod {

// Places some payloads in memory of exactly their size, and reads every byte delivered.
struct Sink : Host {
  [[nodiscard]] ProcessName name() const noexcept override { return {}; }
  [[nodiscard]] const Secret& secret() const noexcept override { return key; }
  [[nodiscard]] std::string setting(std::string_view /*name*/) const override { return {}; }
  Peer* attach(ProcessName /*name*/) noexcept override { return nullptr; }
  void detach(Peer& /*peer*/) noexcept override {}
  void sent(void* /*token*/, bool /*delivered*/) noexcept override {}
  void fail(Peer& /*peer*/, std::string_view /*reason*/) noexcept override {}

  std::byte* place(Peer& /*peer*/, const Header& header, std::size_t length) noexcept override {
    if (length > kMaxPayload || !placed.empty()) std::abort();
    if (header.words[0] % 2 == 0 || length > 2 * kMaxBufferedPayload) return nullptr;
    placed = std::vector<std::byte>(length);
    return placed.data();
  }

  void deliver(Peer& /*peer*/, const Header& /*header*/,
               std::span<const std::byte> payload) noexcept override {
    if (placed.empty() ? payload.size() > kMaxBufferedPayload : payload.data() != placed.data()) {
      std::abort();
    }
    delivered.insert(delivered.end(), payload.begin(), payload.end());
    placed.clear();
  }

  virtual ~Sink() = default;

  Secret key{};
  std::vector<std::byte> placed;
  std::vector<std::byte> delivered;
};

}  // namespace tern::netmod
