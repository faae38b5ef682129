// What the ofi netmod tells Tern beyond the interface that every netmod has.
#pragma once

#include <string>

#include "tern/netmod.hpp"

namespace tern::netmod {

class FabricNetmod : public Netmod {
 public:
  explicit FabricNetmod(const char* provider) : provider(provider) {}

  const std::string provider;  // libfabric's name for it
};

}  // namespace tern::netmod
