// The shared file pointer, kept in the file's own byte-range locks, far beyond any data. So it
// needs no side file and no other rank's attention, works between hosts, and dies with the job.
//
// Each open of a file claims a region of lock space. Between collective calls the pointer only
// grows, and a process that advances it locks the byte whose place is the new value. The pointer
// is the greatest of those marks and of what this process already knows.
//
// Where locks do not hold among all the processes, the file's arbiter keeps the latest value.
#pragma once

#include <mutex>

#include "mpi/io/storage.hpp"

namespace tern::io {

// It counts etypes. Callers give up the library lock.
class SharedPointer {
 public:
  // Where the locks lie.
  struct Region {
    Offset begin = 0;  // 0 if none was to be had, or a lone process needs none
  };

  explicit SharedPointer(const Storage& storage) noexcept : storage_(storage) {}

  // On one process, which must keep the claim until the others have reset() or closed.
  [[nodiscard]] Region claim() const;
  // On the others. It shows that their locks and the claimant's know of each other.
  [[nodiscard]] bool sees_claim(Region region) const;
  void use(Region region) noexcept { region_ = region; }
  // Gives up every lock, which a forked child would otherwise keep alive.
  void leave() noexcept;

  Offset get();
  // Gives the value before.
  Offset advance(Count etypes);

  // For collective calls. Once all have arrived, the pointer is the greatest that any knows.
  Offset known();
  // Sets it here. If it falls, no process may use it until all have done this.
  void reset(Offset value);

 private:
  [[nodiscard]] Range mark_at(Offset value) const noexcept;
  [[nodiscard]] std::optional<Range> other_lock(Range range) const;
  // False if no mark lies beyond that value.
  bool learn_beyond(Offset value);
  void learn();
  void enter_gate() const;
  void move_mark(Offset value);
  Offset advance_at_arbiter(Count etypes);

  const Storage& storage_;
  Region region_;
  std::mutex mutex_;  // guards the rest
  Offset known_ = 0;
  Count resets_ = 0;
  Range mark_;
};

}  // namespace tern::io
