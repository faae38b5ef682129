// How a connection that fails leaves a wreck (wreck.hpp), and how that is salvaged.

#include <algorithm>

#include "netmod/ofi/connection.hpp"

namespace tern::netmod::ofi {
namespace {

bool holds_memory(const Wreck& wreck, Nanoseconds time) noexcept {
  if (wreck.fabric == nullptr || (wreck.harmless && time >= wreck.patience_ends)) return false;
  return (wreck.exposed && !wreck.harmless) ||
         !std::ranges::all_of(wreck.operations, &Operation::finished);
}

}  // namespace

// Null if the provider has none of the host's memory.
Wreck* Connection::make_wreck(bool peer_let_go) noexcept {
  Wreck wreck;
  wreck.name = name_;
  wreck.fabric = fabric_;
  wreck.harmless = peer_let_go && !filling();
  if (filling()) fabric_->cancel(*round_->read);
  if (round_->read != nullptr) round_->sends.push_back(std::exchange(round_->read, nullptr));
  for (Operation* operation : round_->sends) {
    const bool reads = operation->kind >= Operation::Kind::read;
    operation->connection = nullptr;
    operation->in_wreck =
        operation->posted && !operation->finished && (reads || !operation->borrowed.empty());
    if (operation->in_wreck) wreck.operations.push_back(operation);
    wreck.harmless &= !(reads && operation->in_wreck);
    if (reads || !operation->region) continue;
    wreck.exposed |= operation->posted && !precedes(operation->number, round_->confirmed);
    operation->region.reset();
  }
  return holds_memory(wreck, 0) ? &shared_.wrecks.emplace_back(std::move(wreck)) : nullptr;
}

bool Connection::move_off(const Fabric& fabric) noexcept {
  if (fabric_ != &fabric) return false;
  if (round_->over) {
    fabric_ = nullptr;
  } else if (!std::exchange(round_->moving, true)) {
    stir();
  }
  return fabric_ != nullptr;
}

Wreck* Shared::untold_wreck(ProcessName name) noexcept {
  const auto found = std::ranges::find_if(
      wrecks, [&](const Wreck& wreck) { return wreck.peer != nullptr && wreck.name == name; });
  return found != wrecks.end() ? &*found : nullptr;
}

void Shared::close_if_unused(Fabric& fabric) noexcept {
  bool used = false;
  for (const auto& [ticket, connection] : by_ticket) used |= connection->move_off(fabric);
  if (used) return;
  std::erase_if(contacts, [&](const auto& entry) { return entry.second.fabric == &fabric; });
  for (Wreck& wreck : wrecks) {
    if (wreck.fabric != &fabric) continue;
    wreck.fabric = nullptr;
    wreck.operations.clear();
  }
  fabrics.close(fabric);
}

bool Shared::salvage(Nanoseconds time) noexcept {
  for (const Wreck& wreck : wrecks) {
    if (time >= wreck.patience_ends && holds_memory(wreck, time)) fabrics.retire(*wreck.fabric);
  }
  for (std::size_t i = fabrics.retired().size(); i-- != 0;) close_if_unused(*fabrics.retired()[i]);

  return 0 != wrecks.remove_if([&](Wreck& wreck) {
    if (holds_memory(wreck, time)) return false;
    for (Operation* operation : wreck.operations) {
      operation->in_wreck = false;
      if (operation->finished) wreck.fabric->recycle(*operation);
    }
    if (Peer* const peer = std::exchange(wreck.peer, nullptr)) {
      host.fail(*peer, wreck.reason);
      host.detach(*peer);
    }
    receipts.take(wreck.receipts);
    return true;
  });
}

}  // namespace tern::netmod::ofi
