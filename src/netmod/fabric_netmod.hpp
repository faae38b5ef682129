// What the ofi netmod tells Tern beyond the interface that every netmod has.
#pragma once

#include <optional>
#include <string>

#include "tern/netmod.hpp"

namespace tern::netmod {

class FabricNetmod : public Netmod {
 public:
  explicit FabricNetmod(const char* provider) : provider(provider) {}

  struct Memory {
    std::span<std::byte> bytes;
    std::optional<int> device;  // CUDA's number, if it is on a GPU
  };
  struct Region {
    std::uint64_t address;
    std::uint64_t key;
  };

  // Whether the provider can read from and into a GPU's memory. Only then do the rest succeed.
  [[nodiscard]] virtual bool reaches_gpus() const noexcept = 0;
  // Lets that peer read the memory, until withdraw() or the peer's failure.
  virtual std::optional<Region> expose(Endpoint& endpoint, const Memory& memory,
                                       void* token) noexcept = 0;
  virtual void withdraw(Endpoint& endpoint, void* token) noexcept = 0;
  // Fills the memory from the peer's. If it starts, the token comes back through Host::sent.
  virtual bool read(Endpoint& endpoint, const Region& from, const Memory& to,
                    void* token) noexcept = 0;

  const std::string provider;  // libfabric's name for it
};

}  // namespace tern::netmod
