#include "pm/addresses.hpp"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <memory>

#include "pmi/own_process.hpp"
#include "util/parse.hpp"

namespace tern::pm {

std::vector<std::string> own_addresses() {
  std::vector<std::string> found;
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return found;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(all, freeifaddrs);
  for (; all != nullptr; all = all->ifa_next) {
    std::array<char, NI_MAXHOST> text{};
    if (all->ifa_addr != nullptr && getnameinfo(all->ifa_addr, sizeof(sockaddr_in6), text.data(),
                                                text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      found.emplace_back(text.data());
    }
  }
  return found;
}

std::string own_kernel() {
  const std::string domain = pmi::sharing_domain();
  return domain.substr(0, domain.rfind('/'));  // without the user
}

pmi::Message own_whereabouts() {
  pmi::Message location("location");
  location.add("kernel", own_kernel());
  const std::vector<std::string> addresses = own_addresses();
  // The client's address and port, and then the server's. srun passes on the login host's.
  const std::vector<std::string_view> login = split(pmi::variable("SSH_CONNECTION"), ' ');
  if (login.size() == 4 && std::ranges::count(addresses, login[2]) != 0) {
    return location.add("port", login[3]).add("address", login[2]);
  }
  return location.add("port", "22").add_each("address", addresses);
}

}  // namespace tern::pm
