// The target's side of operations that come by message (wire.hpp). It is a task only while it has
// batches, so an idle window costs progress nothing. Each origin's batches run in order, and one
// that waits for the lock holds up no other origin. It passes notices on to its ShmTarget.
#pragma once

#include <list>
#include <map>

#include "mpi/rma/batch_reader.hpp"
#include "mpi/rma/regions.hpp"
#include "mpi/rma/shm_target.hpp"
#include "mpi/rma/transfers.hpp"

namespace tern::rma {

class RmaTarget final : private ch3::Task {
 public:
  // Each is the window's, whose control area has been written. `regions` is null unless it is
  // dynamic.
  RmaTarget(Comm& comm, const mpi::Slab& slab, const Regions* regions) noexcept;
  RmaTarget(const RmaTarget&) = delete;
  RmaTarget& operator=(const RmaTarget&) = delete;
  ~RmaTarget();

  [[nodiscard]] bool idle() const noexcept { return batches_.empty(); }
  // Whether a batch from that rank has arrived and is not yet answered, or done.
  [[nodiscard]] bool busy_with(int origin) const;

 private:
  struct Batch {
    enum class Stage : std::uint8_t { receiving, locking, moving_bulk, answering };

    void reset() noexcept;

    Stage stage = Stage::receiving;
    BatchHead head;
    std::optional<EpochLock::Claim> claim;
    Nanoseconds next_watch = kNever;  // of the claim
    Result refusal = Result::done;    // of all its commands
    Message commands;
    Message answer;
    Transfers transfers;
  };

  bool advance() noexcept override;

  bool accept_batches();
  bool serve(int origin, std::list<Batch>& batches);
  void begin(int origin, Batch& batch);
  bool settle_lock(int origin, Batch& batch);
  void execute(int origin, Batch& batch);
  Result execute(int origin, Batch& batch, const Order& order);
  void answer(int origin, Batch& batch);

  Comm& comm_;
  const mpi::Slab& slab_;
  Control& own_;
  const Regions* regions_;
  ShmTarget shm_{comm_, own_};
  std::map<int, std::list<Batch>> batches_;  // by origin; none is empty
  std::map<int, LockType> locks_;            // held for each origin; none if it was refused
};

}  // namespace tern::rma
