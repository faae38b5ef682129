// The origin's side of batches in shared memory (shared_batch.hpp), one for each target that it has
// used. It is a task while any has commands that are not done: it posts them, delivers their
// output, and takes over from a target that does not come.
#pragma once

#include <map>

#include "mpi/rma/batch_writer.hpp"
#include "mpi/rma/epochs.hpp"
#include "mpi/rma/shared_batch.hpp"
#include "mpi/rma/shared_block.hpp"
#include "mpi/rma/transfers.hpp"
#include "mpid/nemesis/distance.hpp"

namespace tern::rma {

class ShmOrigin final : private ch3::Task {
 public:
  // Each is the window's.
  ShmOrigin(Comm& comm, const Epochs& epochs) noexcept : comm_(comm), epochs_(epochs) {}
  ShmOrigin(const ShmOrigin&) = delete;
  ShmOrigin& operator=(const ShmOrigin&) = delete;
  ~ShmOrigin();

  // For a checked access to host memory. False if some of it is left, for want of shared memory.
  // `request` is as RmaOrigin::issue gives it.
  bool issue(Access& access, const Memory& target, bool wants_request, ch3::Request*& request);
  // The short way, for one run from and to host memory here, while tracking is off. It never waits.
  // False if it has done nothing.
  bool issue_run(int rank, const Action& action, Aint offset, Count bytes, const void* input,
                 void* output);
  // Completes what has been issued to that rank, and takes no more for it. Accumulates may then go
  // another way and keep their order.
  void abandon(int rank);

  // These are as RmaOrigin has them.
  void send(int rank) noexcept;
  bool flush(int rank, Completion completion);
  void report_failure();

  // After a flush of all. Waits until no target will touch its batch again.
  void close();

 private:
  // Positions here are a SharedBatch's, but never wrap.
  struct Fetch {
    std::uint64_t end;
    Delivery delivery;
    ch3::Request* request;
  };
  struct Record {
    std::uint64_t end;
    ch3::Transfer transfer;
  };
  struct Route : Link<> {
    [[nodiscard]] std::byte* at(std::uint64_t position) const noexcept {
      return batch->commands + position % SharedBatch::kSize;
    }

    // Of the next command.
    [[nodiscard]] std::uint64_t place() const noexcept {
      return linked() ? written : (written | (SharedBatch::kSize - 1)) + 1;
    }
    // The room that a command of that size needs there.
    [[nodiscard]] std::size_t room_for(std::size_t size) const noexcept {
      return place() % SharedBatch::kSize + size;
    }

    SharedBatch* batch = nullptr;
    std::size_t room = 0;  // for commands, that has memory
    std::uint64_t written = 0;
    std::uint64_t posted = 0;
    std::uint64_t settled = 0;
    Command* last = nullptr;   // if it is not posted, and more may be added to it
    Nanoseconds effort = 0;    // of doing this lap's commands by cross-memory attach
    Nanoseconds deadline = 0;  // for the target; 0 until it is set
    bool overdue = false;      // this rank has taken over in this lap
    bool abandoned = false;
    bool refused = false;  // cross-memory attach is
    int rank = 0;
    ch3::Process process{};
    Memory target{};
    nemesis::Distance distance = nemesis::initial_distance();
    std::uint32_t servings = 0;  // as last read
    std::vector<Fetch> fetches;  // of this lap
    std::size_t delivered = 0;
    std::vector<Record> records;  // for the tracer, of what is not settled
    std::uint64_t offset = 0;     // the notice's content
    Transfers notice;
    SharedBlock block;
  };

  bool advance() noexcept override;

  Route& route_to(int rank) {
    return recent_ != nullptr && recent_->rank == rank ? *recent_ : find_route(rank);
  }
  [[gnu::noinline]] Route& find_route(int rank);
  // For a command of that size. May wait. False if the route is abandoned.
  bool make_room(Route& route, std::size_t size);
  void grow(Route& route, std::size_t room);
  // Counts in the command that has been written at the route's place.
  void add(Route& route, std::size_t size, Nanoseconds effort) noexcept;
  static bool lengthen_last(Route& route, const Method& method, Aint offset, Count bytes,
                            const void* input) noexcept;
  [[nodiscard]] bool is_alone(const Route& route) const noexcept;
  [[nodiscard]] Nanoseconds patience_with(const Route& route) const noexcept;
  static bool target_is_far(Route& route) noexcept;
  [[gnu::noinline]] void post(Route& route) noexcept;
  bool settle(Route& route, ch3::Transport transport) noexcept;
  bool take_over_if_due(Route& route) noexcept;
  void await(Route& route, std::uint64_t position);

  Comm& comm_;
  const Epochs& epochs_;
  std::map<int, Route> routes_;
  Route* recent_ = nullptr;
  List<Route> busy_;  // those that are not settled
  int failure_ = MPI_SUCCESS;
};

}  // namespace tern::rma
