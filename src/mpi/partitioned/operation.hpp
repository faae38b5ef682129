// Partitioned sends and receives. A pair has a context of its own. The send's split goes through
// it once, and then in every round one message for each of the send's partitions, as soon as that
// is ready. The receive posts for all of them, so it may be divided in any other way.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <vector>

#include "comm/comm.hpp"
#include "datatype/datatype.hpp"
#include "mpi/partitioned/pairing.hpp"
#include "mpid/ch3/core/request.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern::mpi {

// The arguments of MPI_Psend_init and MPI_Precv_init.
struct Partitioning {
  const void* base;
  int partitions;
  Count count;  // in each partition
  Ref<const Datatype> type;
  int peer;
  int tag;
};

class PartitionedOperation : public ch3::Operation, public ch3::Task {
 public:
  [[nodiscard]] bool persistent() const noexcept final { return true; }
  [[nodiscard]] bool needs_library() const noexcept final { return false; }
  void start(ch3::Request& request) final;
  void cancel(ch3::Request& request) final;
  void explain(ch3::Explanation& why) const final;
  bool advance() noexcept final;

  // Throws unless it has a partition of that number.
  void check_partition(int partition) const;

 protected:
  struct Split {
    std::size_t partitions = 0;
    std::size_t partition_bytes = 0;

    Buffer buffer() { return Buffer::of_bytes(this, sizeof *this); }
  };
  static constexpr int kSplitTag = 0;
  static int tag_of(std::size_t partition) noexcept { return static_cast<int>(partition + 1); }

  PartitionedOperation(Comm& comm, Partitioning own);

  virtual void begin_round() = 0;
  // Starts what transfers it can, and says whether all of the round's have been started. If not,
  // it has made the task wait.
  virtual bool start_transfers() = 0;
  // What the peer has yet to do if nothing moves. Null if this process has more to do first.
  [[nodiscard]] virtual const char* step_of_peer() const noexcept = 0;
  virtual void on_transferred(std::size_t /*index*/, std::size_t /*bytes*/) {}

  // Whether that transfer is over. The first call that says so takes its status.
  bool settle(std::size_t index);
  [[nodiscard]] Buffer elements(Count first, Count count) const noexcept;
  [[nodiscard]] std::size_t partition_bytes() const noexcept {
    return own_.count * own_.type->size;
  }

  Comm& comm_;  // the request keeps it alive
  Partitioning own_;
  Ref<Comm> pair_;  // on the same channel. The peer is rank 0 in it, on both sides.
  std::vector<ch3::Request*> transfers_;  // this round's; null once settled
  std::size_t settled_ = 0;               // all before this index are
  ch3::Request* request_ = nullptr;       // null between rounds
};

class PartitionedSend final : public PartitionedOperation {
 public:
  PartitionedSend(Comm& comm, Partitioning own);
  ~PartitionedSend() override;

  // Marks all of them or, if it throws, none. The caller holds no lock.
  void mark_ready(std::span<const int> partitions);

 private:
  void begin_round() override;
  bool start_transfers() override;
  [[nodiscard]] const char* step_of_peer() const noexcept override {
    return ready_count_ == own_.partitions ? "a partitioned receive" : nullptr;
  }
  void send(const Buffer& buffer, int tag);
  void leave_for_holder(int partition) noexcept;
  void take_left_partitions();
  void forget_left_partitions() noexcept;

  Claim claim_;  // null once the receive's context is known
  Split split_;
  std::vector<std::atomic<bool>> ready_;  // relaxed: only a wrong program reads another's store
  // A stack of those that threads have left while another held the channel. Whoever leaves the
  // first hands the task over.
  static constexpr int kNone = -1;
  std::atomic<int> left_ = kNone;
  std::vector<int> left_below_;
  std::vector<int> unsent_;  // ready, but the receive is not known yet
  int ready_count_ = 0;
};

class PartitionedReceive final : public PartitionedOperation {
 public:
  PartitionedReceive(Comm& comm, Partitioning own);

  // For an active request. Makes no progress, and throws if a transfer has failed.
  bool arrived(int partition, const ch3::Request& request);

 private:
  void begin_round() override;
  bool start_transfers() override;
  [[nodiscard]] const char* step_of_peer() const noexcept override { return "a partition"; }
  void on_transferred(std::size_t index, std::size_t bytes) override;
  bool learn_layout();
  Buffer place_for(std::size_t send_partition);
  [[nodiscard]] std::size_t capacity() const noexcept {
    return partition_bytes() * own_.partitions;
  }

  Split split_;  // the send's
  ch3::Request* split_receive_ = nullptr;
  bool split_known_ = false;
  // Where the data arrives if the send's partitions split elements that have gaps.
  std::vector<std::byte> staging_;
};

}  // namespace tern::mpi
