// How each form of collective gets and uses the shared memory of its group.
//
// A lane is a segment whose calls come in one order on all members. A communicator's blocking
// collectives have one, and its nonblocking ones another, so that neither waits behind the other.
// Persistent ones may be started in any order, so each has its own.
#pragma once

#include "coll/core/team.hpp"
#include "coll/execution/series.hpp"
#include "coll/shared/segment.hpp"

namespace tern::coll {

class Lane : public SharedMemory {
 public:
  [[nodiscard]] CollectiveSegment* segment() const noexcept { return segment_.get(); }

 protected:
  // The first `patience` calls go by messages. `series` is that of a segment that waits.
  Lane(Comm& comm, const Series* series, int patience) noexcept
      : comm_(comm), series_(series), calls_until_opening_(patience) {}

  // Counts a call.
  bool opening_is_due() noexcept;
  // Emits the steps by which all members get a segment, or none does. Then calls `after`.
  void open(const Team& group, std::function<void()> after);

 private:
  std::unique_ptr<CollectiveSegment> segment_;
  Comm& comm_;
  const Series* series_;
  int calls_until_opening_;
};

class BlockingLane final : public Lane {
 public:
  BlockingLane(Comm& comm, const Series& series);
  void carry(const Team& group, const Call& call) override;
};

// For schedules, whose stages take turns. Only the first in the queue polls.
class QueuedLane final : public Lane {
 public:
  QueuedLane(Comm& comm, Schedule::Use use);
  void carry(const Team& group, const Call& call) override;

 private:
  class Queued;
  class Opening;
  class Carrying;

  List<Queued> queue_;
  bool tried_ = false;  // to open, by a call that has been planned
};

}  // namespace tern::coll
