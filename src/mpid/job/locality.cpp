#include "mpid/job/locality.hpp"

#include <unistd.h>

#include <exception>

#include "util/topology.hpp"

namespace tern::ch3 {

Locality Locality::of_binding() noexcept try {
  if (std::ssize(bound_cpus()) >= sysconf(_SC_NPROCESSORS_ONLN)) return {};
  const auto number = [](Domain kind) {
    return static_cast<std::uint16_t>(domain_holding_binding(kind).value_or(-1) + 1);
  };
  return {number(Domain::numa), number(Domain::l3)};
} catch (const std::exception&) {
  return {};
}

}  // namespace tern::ch3
