// The blob that says where a process listens. It is short enough to fit in a port name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "netmod/interfaces.hpp"

namespace tern::netmod::tcp {

struct Route {
  IpAddress ip;
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const;
  bool operator==(const Route&) const = default;
};

struct Address {
  static constexpr std::size_t kMaxBytes = 72;

  std::uint64_t network = 0;        // network_identity()
  std::uint16_t loopback_port = 0;  // 0 if it has none
  std::uint16_t port = 0;           // on each of `ips`
  std::vector<IpAddress> ips;       // best first

  // Takes the best that fit, with room kept for one of each family.
  void offer(const std::vector<Interface>& interfaces);

  [[nodiscard]] std::string encode() const;
  static std::optional<Address> decode(std::string_view blob);

  // What to dial from another host that has these interfaces, likeliest first.
  [[nodiscard]] std::vector<Route> routes_from(const std::vector<Interface>& interfaces) const;
};

}  // namespace tern::netmod::tcp
