// A port's name: "tern-", its secret, "-" and its address, both in hexadecimal.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "netmod/tcp/address.hpp"
#include "util/secret.hpp"

namespace tern::mpi {

struct PortName {
  Secret secret{};
  netmod::tcp::Address address;  // has no IP addresses if only its own host can reach the port

  // Ignores letter case and surrounding white space. Gives nothing for any other text.
  static std::optional<PortName> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

}  // namespace tern::mpi
