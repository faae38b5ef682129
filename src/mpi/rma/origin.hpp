// The origin's side of operations that go by message (wire.hpp). Operations gather in a batch for
// each target, which leaves when it is full, at a flush or at the next pass of progress. Issuing
// waits while too much is unanswered, which bounds the memory at both ends.
#pragma once

#include <list>
#include <map>

#include "mpi/rma/batch_writer.hpp"
#include "mpi/rma/epochs.hpp"
#include "mpi/rma/transfers.hpp"

namespace tern::rma {

class RmaOrigin final : private ch3::Task {
 public:
  // Each is the window's.
  RmaOrigin(Comm& comm, const mpi::Slab& slab, Epochs& epochs) noexcept
      : comm_(comm), slab_(slab), epochs_(epochs) {}
  RmaOrigin(const RmaOrigin&) = delete;
  RmaOrigin& operator=(const RmaOrigin&) = delete;
  ~RmaOrigin();

  // If `wants_request`, gives one, or null when the user's buffers are free already.
  ch3::Request* issue(Access& access, bool wants_request);
  // The short way, for one run from and to host memory here. False if it is too long.
  bool issue_run(int rank, const Action& action, Aint offset, Count bytes, const void* input,
                 void* output);
  // Asks for a lock that no batch has asked for yet.
  void request_lock(int rank);
  // With the next batch that leaves.
  void release_lock(int rank, LockType type);

  // Sends what has gathered for a rank, or kEveryone.
  void send(int rank) noexcept;
  // Also waits for what was issued before. False if there was nothing to wait for.
  bool flush(int rank, Completion completion);
  // Throws the first error that an answer has brought since the last call.
  void report_failure();

 private:
  struct Batch {
    void reset() noexcept;

    std::uint64_t number = 0;
    BatchHead head;
    Message commands;
    Message answer;
    std::size_t answer_size = sizeof(AnswerHead);
    std::vector<Delivery> deliveries;
    Transfers transfers;  // empty until it is sent; then the answer, the batch and any bulk
    ch3::Request* request = nullptr;
    bool uses_buffers = false;  // the user's
  };
  using Route = std::list<Batch>;  // only the last may be unsent

  bool advance() noexcept override;

  void pack(Access& access, bool wants_request, ch3::Request*& request);
  void pack_bulk(const Access& access, bool wants_request, ch3::Request*& request);
  // The unsent batch, with room for that much more. May wait.
  [[gnu::noinline]] Batch& batch_for(int rank, std::size_t command_bytes, std::size_t answer_bytes);
  Batch& open_batch(int rank);
  // Counts in the command of that size that has been written at its end.
  void add(Batch& batch, std::size_t size, std::optional<Delivery> delivery = {});
  void send(int rank, Batch& batch) noexcept;
  void settle(int rank, Batch& batch) noexcept;
  // Those of a rank, or of kEveryone.
  auto routes_to(int rank) noexcept;

  Comm& comm_;
  const mpi::Slab& slab_;
  Epochs& epochs_;
  std::map<int, Route> routes_;  // only while they have batches
  std::uint64_t batches_opened_ = 0;
  std::size_t held_bytes_ = 0;
  int failure_ = MPI_SUCCESS;
};

}  // namespace tern::rma
