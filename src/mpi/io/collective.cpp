#include "mpi/io/collective.hpp"

#include "mpi/io/exchange.hpp"
#include "mpi/io/pending.hpp"

namespace tern::io {
namespace {

class PendingExchange final : public Pending {
 public:
  PendingExchange(File& file, const Transfer& transfer, bool blocking)
      : Pending(file, transfer), exchange(file, transfer, blocking) {}

  void explain(ch3::Explanation& why) const override {
    delegated() ? Pending::explain(why) : exchange.explain(why);
  }

  bool advance() noexcept override {
    if (delegated()) {
      const std::optional<int> error = hear_from_worker();
      if (!error) return false;
      exchange.end_alone(*error);
    } else if (ch3::Request* const hindrance = exchange.hindrance()) {
      return wait_for(*hindrance), false;
    } else {
      exchange.step();
    }
    if (exchange.finished()) return finish(exchange.result()), true;
    Access* const alone = exchange.long_access_alone();
    if (alone == nullptr || !delegate(*alone)) wake();
    return true;
  }

  Exchange exchange;
};

// Those of a file that does not aggregate have only this to agree on.
bool same_direction(File& file, const Transfer& transfer) {
  return same_on_all(file.comm(), static_cast<Count>(transfer.direction));
}

Result refuse_mixed_directions() { return {{.error = record_failure(mixed_directions())}}; }

}  // namespace

Result run_collective(File& file, const Transfer& transfer) {
  if (file.may_aggregate()) return Exchange(file, transfer, true).run();
  return same_direction(file, transfer) ? run_alone(file.storage, *file.view, transfer)
                                        : refuse_mixed_directions();
}

ch3::Request& start_collective(File& file, Transfer transfer) {
  transfer.follows_data = false;
  return Pending::begin(std::make_unique<PendingExchange>(file, transfer, false));
}

// Once the footprints are known, the messages are the same whether or not a process waits for them.
ch3::Request& begin_collective(File& file, const Transfer& transfer) {
  if (!file.may_aggregate()) {
    return same_direction(file, transfer) ? start_alone(file, transfer)
                                          : completed(file, transfer, refuse_mixed_directions());
  }
  auto pending = std::make_unique<PendingExchange>(file, transfer, true);
  if (pending->exchange.stop_blocking()) return Pending::begin(std::move(pending));
  return completed(file, transfer, pending->exchange.run());
}

}  // namespace tern::io
