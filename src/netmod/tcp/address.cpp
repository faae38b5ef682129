#include "netmod/tcp/address.hpp"

#include <algorithm>

#include "util/bytes.hpp"

namespace tern::netmod::tcp {

std::string Route::text() const {
  return ip.length == 4 ? fmt::format("{}:{}", ip.text(), port)
                        : fmt::format("[{}]:{}", ip.text(), port);
}

void Address::offer(const std::vector<Interface>& interfaces) {
  ips.clear();
  std::vector<IpAddress> usable;
  for (const Interface& interface : interfaces) {
    const IpAddress& ip = interface.subnet.address;
    if (interface.passed_over.empty() && std::count(usable.begin(), usable.end(), ip) == 0) {
      usable.push_back(ip);
    }
  }
  const auto has = [](const std::vector<IpAddress>& list, std::size_t length) {
    return std::any_of(list.begin(), list.end(), [&](auto& ip) { return ip.length == length; });
  };
  for (const IpAddress& ip : usable) {
    const std::size_t other = ip.length == 4 ? 16 : 4;
    const std::size_t kept = has(usable, other) && !has(ips, other) ? 1 + other : 0;
    if (encode().size() + 1 + ip.length + kept <= kMaxBytes) ips.push_back(ip);
  }
}

std::string Address::encode() const {
  ByteWriter writer;
  writer.put(network);
  writer.put(loopback_port);
  writer.put(port);
  for (const IpAddress& ip : ips) {
    writer.put(ip.length);
    for (std::size_t i = 0; i < ip.length; ++i) writer.put(ip.bytes[i]);
  }
  return writer.bytes();
}

std::optional<Address> Address::decode(std::string_view blob) try {
  if (blob.size() > kMaxBytes) return std::nullopt;
  ByteReader reader(blob);
  Address address;
  address.network = reader.get<std::uint64_t>();
  address.loopback_port = reader.get<std::uint16_t>();
  address.port = reader.get<std::uint16_t>();
  while (!reader.finished()) {
    IpAddress& ip = address.ips.emplace_back();
    ip.length = reader.get<std::uint8_t>();
    if (ip.length != 4 && ip.length != 16) return std::nullopt;
    for (std::size_t i = 0; i < ip.length; ++i) ip.bytes[i] = reader.get<std::uint8_t>();
  }
  return address;
} catch (const Error&) {
  return std::nullopt;
}

std::vector<Route> Address::routes_from(const std::vector<Interface>& interfaces) const {
  // An address that this host has too, such as a container bridge's, leads back here.
  enum Distance { neighbour, routed, own };
  const auto distance = [&](const IpAddress& ip) {
    Distance found = routed;
    for (const Interface& interface : interfaces) {
      if (interface.subnet.address == ip) return own;
      if (interface.passed_over.empty() && interface.subnet.contains(ip)) found = neighbour;
    }
    return found;
  };
  std::vector<Route> routes;
  for (const Distance wanted : {neighbour, routed, own}) {
    if (wanted == own && !routes.empty()) break;
    for (const IpAddress& ip : ips) {
      if (distance(ip) == wanted) routes.push_back({ip, port});
    }
  }
  return routes;
}

}  // namespace tern::netmod::tcp
