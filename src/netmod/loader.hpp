// Chooses and loads the netmods that TERN_NETMOD asks for.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tern/netmod.hpp"

namespace tern::netmod {

struct Loaded {
  std::string name;
  std::unique_ptr<Netmod> netmod;
  bool automatic = false;  // a fabric that nobody named, which a job uses only if all ranks have it
};

// In order of preference. TCP is last, unless the setting is "none". Throws tern::Error if a
// netmod that was asked for by name is unknown or cannot start.
std::vector<Loaded> load_netmods(Host& host, bool several_hosts);

// Equal in processes whose libfabric providers can talk to each other; 0 for any other netmod.
std::uint64_t fabric_dialect(std::string_view name, Netmod& netmod);

// The settings that netmods honour. Throws for an invalid one.
Options read_options(bool several_hosts);

// For tern-info: the netmods, providers and interfaces found, and why any was passed over.
std::string describe_netmods();

}  // namespace tern::netmod
