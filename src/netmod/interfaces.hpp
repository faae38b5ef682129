// This host's identity and IP addresses. Nothing here looks up a name.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tern/netmod.hpp"

namespace tern::netmod {

struct IpAddress {
  std::uint8_t length = 4;  // or 16
  std::array<std::uint8_t, 16> bytes{};

  static IpAddress loopback() noexcept { return {4, {127, 0, 0, 1}}; }
  static std::optional<IpAddress> from(const sockaddr* address) noexcept;

  [[nodiscard]] int family() const noexcept { return length == 4 ? AF_INET : AF_INET6; }
  [[nodiscard]] bool is_loopback() const noexcept;
  // An IPv6 address that means nothing without an interface's number.
  [[nodiscard]] bool needs_scope() const noexcept;
  [[nodiscard]] bool shares_prefix(const IpAddress& other, int bits) const noexcept;
  [[nodiscard]] std::string text() const;
  bool operator==(const IpAddress&) const = default;
};

struct Subnet {
  IpAddress address;
  int bits = 0;

  // "10.1.0.0/16", or a lone address.
  static std::optional<Subnet> parse(const std::string& text);
  [[nodiscard]] bool contains(const IpAddress& other) const noexcept {
    return address.shares_prefix(other, bits);
  }
};

// One address of a network interface.
struct Interface {
  std::string name;
  Subnet subnet;
  std::string passed_over;  // why other hosts are not given it; empty if they are
};

// Whether TERN_INTERFACES allows it.
bool chooses(const Options& options, const Interface& interface);

// Those that other hosts are given come first, and the best of them first.
std::vector<Interface> find_interfaces(const Options& options);

bool loopback_is_up() noexcept;

// Equal in processes that share a kernel and a network namespace, and so a loopback interface.
std::uint64_t network_identity();

// The host's name in a fixed field. Reading makes another process's bytes safe to print.
struct HostLabel {
  std::array<char, 64> letters;

  static HostLabel own() noexcept;
  [[nodiscard]] std::string text() const;
};

}  // namespace tern::netmod
