// The target's side of operations that come by message (wire.hpp). It is a task only while it has
// batches, so an idle window costs progress nothing. Each origin's batches run in order, and one
// that waits for the lock holds up no other origin.
#pragma once

#include <list>
#include <map>

#include "mpi/rma/batch_reader.hpp"
#include "mpi/rma/transfers.hpp"

namespace tern {
class Window;
}

namespace tern::rma {

class Server final : private ch3::Task {
 public:
  explicit Server(Window& window) noexcept;
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] bool idle() const noexcept { return jobs_.empty(); }
  // Whether a batch from that rank has arrived and is not yet answered.
  [[nodiscard]] bool busy_with(int origin) const;

 private:
  struct Job {
    enum class Stage : std::uint8_t { receiving, locking, moving_bulk, answering };

    void reset() noexcept;

    Stage stage = Stage::receiving;
    BatchHead head;
    std::optional<EpochLock::Claim> claim;
    Nanoseconds next_watch = kNever;  // of the claim
    Status refusal = Status::done;    // of all its commands
    Message commands;
    Message answer;
    Transfers transfers;
  };

  bool advance() noexcept override;

  bool accept_batches();
  bool serve(int origin, std::list<Job>& jobs);
  void begin(int origin, Job& job);
  bool settle_lock(int origin, Job& job);
  void execute(int origin, Job& job);
  Status execute(int origin, Job& job, const Order& order);
  void answer(int origin, Job& job);

  Window& window_;
  std::map<int, std::list<Job>> jobs_;  // by origin; none is empty
  std::map<int, LockType> locks_;       // held for each origin; none if it was refused
};

}  // namespace tern::rma
