// Reads of one process's memory by the other, where either is a GPU's. They pass the stream of
// packets, since no byte of them may be copied by the CPU.

#include "netmod/ofi/connection.hpp"
#include "util/error.hpp"

namespace tern::netmod::ofi {

// Null if the round cannot take one, or the memory cannot be registered.
Operation* Connection::new_gpu_operation(const FabricNetmod::Memory& memory,
                                         std::uint64_t access) noexcept {
  if (!flowing() || round_->said_bye) return nullptr;
  Operation* const operation = new_operation(Operation::Kind::fetch);
  if (operation == nullptr || fabric_->register_whole(*operation, memory, access)) return operation;
  fabric_->recycle(*operation);
  return nullptr;
}

std::optional<FabricNetmod::Region> Connection::expose(const FabricNetmod::Memory& memory,
                                                       void* token) noexcept {
  Operation* const operation = new_gpu_operation(memory, FI_REMOTE_READ);
  if (operation == nullptr) return std::nullopt;
  if (error_of([&] { round_->exposed[token] = operation; }) != MPI_SUCCESS) {
    fabric_->recycle(*operation);
    return std::nullopt;
  }
  const RemoteRegion remote_region = fabric_->remote_region_on(*operation, memory.bytes);
  return {{remote_region.address, remote_region.key}};
}

void Connection::withdraw(void* token) noexcept {
  if (!round_) return;
  if (const auto entry = round_->exposed.extract(token)) fabric_->recycle(*entry.mapped());
  stir();
}

// It waits among the sends, whose tokens come back once the provider has let go.
bool Connection::fetch(const FabricNetmod::Region& from, const FabricNetmod::Memory& to,
                       void* token) noexcept {
  if (!flowing() || !(round_->sends.empty() || round_->sends.back()->posted)) return false;
  Operation* const operation = new_gpu_operation(to, FI_READ);
  if (operation == nullptr) return false;
  operation->borrowed = to.bytes;
  operation->source = {from.address, from.key, to.bytes.size()};
  operation->receipts.add(token, true);
  round_->sends.push_back(operation);
  post(*operation);
  note_backlog();
  return true;
}

}  // namespace tern::netmod::ofi
