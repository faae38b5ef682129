#include "netmod/interfaces.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "netmod/proof.hpp"
#include "util/descriptor.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/small_file.hpp"

namespace tern::netmod {
namespace {

// Where TERN_INTERFACES names it; the list's length if it does not.
std::size_t place_in_setting(const Interface& interface, const Options& options) {
  const auto names_it = [&](const std::string& entry) {
    const std::optional<Subnet> subnet = Subnet::parse(entry);
    return subnet ? subnet->contains(interface.subnet.address)
                  : fnmatch(entry.c_str(), interface.name.c_str(), 0) == 0;
  };
  return std::find_if(options.interfaces.begin(), options.interfaces.end(), names_it) -
         options.interfaces.begin();
}

const char* objection(const Interface& interface, unsigned flags, const Options& options) {
  if ((flags & IFF_UP) == 0) return "it is down";
  if (interface.subnet.address.is_loopback()) return "it reaches only this host";
  if (interface.subnet.address.needs_scope()) return "it is link-local";
  return chooses(options, interface) ? "" : "TERN_INTERFACES leaves it out";
}

// In Mb/s; 0 for bridges, tunnels and the like, whatever they claim.
std::int64_t hardware_speed(const std::string& name) {
  // getifaddrs names a labelled address by its label, such as eth0:1.
  const std::string folder = "/sys/class/net/" + name.substr(0, name.find(':'));
  const bool real = access((folder + "/device").c_str(), F_OK) == 0 ||
                    access((folder + "/bonding").c_str(), F_OK) == 0;
  if (!real) return 0;
  return std::max<std::int64_t>(1, parse_integer(read_small_file(folder + "/speed")).value_or(1));
}

}  // namespace

std::optional<IpAddress> IpAddress::from(const sockaddr* address) noexcept {
  IpAddress ip;
  if (address != nullptr && address->sa_family == AF_INET) {
    std::memcpy(ip.bytes.data(), &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, 4);
  } else if (address != nullptr && address->sa_family == AF_INET6) {
    ip.length = 16;
    std::memcpy(ip.bytes.data(), &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr, 16);
  } else {
    return std::nullopt;
  }
  return ip;
}

bool IpAddress::is_loopback() const noexcept {
  return length == 4 ? bytes[0] == 127 : std::memcmp(bytes.data(), &in6addr_loopback, 16) == 0;
}

bool IpAddress::needs_scope() const noexcept { return shares_prefix({16, {0xfe, 0x80}}, 10); }

bool IpAddress::shares_prefix(const IpAddress& other, int bits) const noexcept {
  if (length != other.length) return false;
  for (std::size_t i = 0; bits > 0; ++i, bits -= 8) {
    if ((bytes[i] ^ other.bytes[i]) >> std::max(0, 8 - bits) != 0) return false;
  }
  return true;
}

std::string IpAddress::text() const {
  char text[INET6_ADDRSTRLEN];
  return inet_ntop(family(), bytes.data(), text, sizeof text);
}

std::optional<Subnet> Subnet::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  IpAddress address;
  if (text.find(':') != std::string::npos) address.length = 16;
  if (inet_pton(address.family(), text.substr(0, slash).c_str(), address.bytes.data()) != 1) {
    return std::nullopt;
  }
  const int most = address.length * 8;
  const std::int64_t bits =
      slash == std::string::npos ? most : parse_integer(text.substr(slash + 1)).value_or(-1);
  if (bits < 0 || bits > most) return std::nullopt;
  return Subnet{address, static_cast<int>(bits)};
}

bool chooses(const Options& options, const Interface& interface) {
  const bool named = place_in_setting(interface, options) < options.interfaces.size();
  return options.interfaces.empty() || named != options.avoid_interfaces;
}

std::vector<Interface> find_interfaces(const Options& options) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) fail_system("list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);

  using Order = std::array<std::int64_t, 5>;
  std::vector<std::pair<Order, Interface>> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const std::optional<IpAddress> address = IpAddress::from(entry->ifa_addr);
    const std::optional<IpAddress> mask = IpAddress::from(entry->ifa_netmask);
    if (!address || !mask) continue;
    Interface interface = {entry->ifa_name, {*address, 0}, ""};
    for (const std::uint8_t byte : mask->bytes) interface.subnet.bits += std::popcount(byte);
    interface.passed_over = objection(interface, entry->ifa_flags, options);
    const Order order{interface.passed_over.empty() ? 0 : 1,
                      static_cast<std::int64_t>(place_in_setting(interface, options)),
                      (entry->ifa_flags & IFF_RUNNING) != 0 ? 0 : 1,
                      -hardware_speed(interface.name), address->length};
    found.emplace_back(order, std::move(interface));
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const auto& one, const auto& other) { return one.first < other.first; });
  std::vector<Interface> interfaces;
  interfaces.reserve(found.size());
  for (auto& entry : found) interfaces.push_back(std::move(entry.second));
  return interfaces;
}

bool loopback_is_up() noexcept {
  const Descriptor probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::memcpy(request.ifr_name, "lo", 2);
  return ioctl(probe.get(), SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_UP) != 0;
}

std::uint64_t network_identity() {
  struct {
    char boot[40];
    std::uint64_t network;
  } identity{};
  const Descriptor file(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  if (!file || read(file.get(), identity.boot, sizeof identity.boot) <= 0) {
    return prove(Secret{}, HostLabel::own());
  }
  struct stat status {};
  if (stat("/proc/self/ns/net", &status) == 0) identity.network = status.st_ino;
  return prove(Secret{}, identity);
}

HostLabel HostLabel::own() noexcept {
  HostLabel label{};
  gethostname(label.letters.data(), label.letters.size());
  return label;
}

std::string HostLabel::text() const {
  std::string text(letters.data(), strnlen(letters.data(), letters.size()));
  std::replace_if(
      text.begin(), text.end(), [](char letter) { return letter <= ' ' || letter > '~'; }, '?');
  return text;
}

}  // namespace tern::netmod
