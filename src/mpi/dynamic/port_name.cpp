#include "mpi/dynamic/port_name.hpp"

#include <algorithm>

#include "pmi/message.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"

namespace tern::mpi {
namespace {

constexpr std::string_view kPrefix = "tern-";
constexpr std::size_t kSecretDigits = 2 * sizeof(Secret);
constexpr std::size_t kAddressStart = kPrefix.size() + kSecretDigits + 1;
constexpr std::size_t kLongest = kAddressStart + 2 * netmod::tcp::Address::kMaxBytes;
static_assert(kLongest < MPI_MAX_PORT_NAME);

}  // namespace

std::optional<PortName> PortName::parse(std::string_view text) try {
  text = trimmed(text);
  if (text.size() < kAddressStart || text.size() > kLongest) return std::nullopt;
  const auto address = netmod::tcp::Address::decode(pmi::from_hex(text.substr(kAddressStart)));
  if (!address) return std::nullopt;
  PortName name{{}, *address};
  const std::string secret = pmi::from_hex(text.substr(kPrefix.size(), kSecretDigits));
  std::copy(secret.begin(), secret.end(), name.secret.begin());
  if (name.text() != lower_case(text)) return std::nullopt;
  return name;
} catch (const Error&) {
  return std::nullopt;
}

std::string PortName::text() const {
  return lower_case(fmt::format("{}{}-{}", kPrefix,
                                pmi::to_hex(std::string(secret.begin(), secret.end())),
                                pmi::to_hex(address.encode())));
}

}  // namespace tern::mpi
