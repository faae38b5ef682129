// The target's side of batches in shared memory (shared_batch.hpp). It is a task only while it
// watches some, so an idle window costs progress nothing.
#pragma once

#include <list>

#include "mpi/rma/shared_batch.hpp"
#include "mpi/rma/transfers.hpp"

namespace tern::rma {

class ShmTarget final : private ch3::Task {
 public:
  // Each is the window's.
  ShmTarget(Comm& comm, Control& own) noexcept : comm_(comm), own_(own) {}
  ShmTarget(const ShmTarget&) = delete;
  ShmTarget& operator=(const ShmTarget&) = delete;
  ~ShmTarget();

  // Says whether any had arrived.
  bool accept_notices();
  // Whether that rank has posted commands that are not yet done, or sent a notice.
  [[nodiscard]] bool busy_with(int origin) const;

 private:
  struct Watch {
    int rank = 0;
    ch3::Process origin{};
    std::uint64_t offset = 0;
    Transfers notice;
    SharedBatch* batch = nullptr;  // null until the notice is all here
    int idle_polls = 0;
    std::uint32_t servings = 0;
  };

  bool advance() noexcept override;

  static bool find_batch(Watch& watch) noexcept;
  bool serve(Watch& watch) noexcept;
  static bool stop_watching(const Watch& watch) noexcept;

  Comm& comm_;
  Control& own_;
  std::list<Watch> watches_;
};

}  // namespace tern::rma
