// Carries out steps on a communicator. After an error it goes on, so that the other processes are
// not left waiting, but passes the failure on in place of its data. It keeps the first error.
#pragma once

#include <vector>

#include "coll/core/mismatch.hpp"
#include "coll/core/steps.hpp"
#include "coll/execution/failure.hpp"
#include "mpid/ch3/core/request.hpp"

namespace tern::coll {

// Those of a collective's messages, by Side.
struct Tags {
  Tags(int both) noexcept : local(both), remote(both) {}

  int local;
  int remote;
};

class Executor {
 public:
  // What a transfer is judged by.
  struct Expected {
    std::size_t least;  // the bytes that a receive must get
    int peer;
    Side side;
    bool receives;
  };
  struct Outstanding {
    ch3::Request* request;
    Expected expected;
  };
  using OutstandingList = std::vector<Outstanding>;

  // `transfers` is empty, and is borrowed so that its capacity can outlast one collective.
  Executor(Comm& comm, Tags tags, const Call& call, OutstandingList& transfers) noexcept
      : comm_(comm),
        tags_(tags),
        is_barrier_(call.kind == Kind::barrier),
        op_(call.op),
        transfers_(transfers) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() {
    if (!transfers_.empty()) [[unlikely]] {
      withdraw();
    }
  }

  // Before the first step of each run.
  void start() noexcept {
    if (has_lost_member(comm_)) [[unlikely]] {
      report(earlier_death());
    }
  }
  // Any step but an await. It never waits.
  void begin(const Step& step) noexcept;
  // Whether all the transfers begun are over.
  bool settled() noexcept;

  // These two wait.
  void receive(const Step& step);
  void settle();

  void report(int error) noexcept {
    if (error == MPI_SUCCESS) [[likely]] {
      return;
    }
    remember_failure(comm_, error);
    if (!failed()) error_ = error;
  }
  [[nodiscard]] int tag(Side side = Side::remote) const noexcept {
    return side == Side::local ? tags_.local : tags_.remote;
  }
  [[nodiscard]] bool has_user_op() const noexcept {
    return op_ != nullptr && !op_->is_predefined();
  }
  [[nodiscard]] int error() const noexcept { return error_; }
  [[nodiscard]] bool failed() const noexcept { return error_ != MPI_SUCCESS; }
  int take_error() noexcept { return std::exchange(error_, MPI_SUCCESS); }

 private:
  [[nodiscard]] Comm& context(Side side) const noexcept {
    return side == Side::local && comm_.is_inter() ? *comm_.local : comm_;
  }
  void begin_transfer(const Step& step);
  [[gnu::cold]] void send_failure(Step step);
  void copy(const Buffer& from, const Buffer& to, int owner);
  void combine(const Step& step) const;
  void judge(const ch3::Status& status, const Expected& expected) noexcept;
  [[gnu::cold]] void reject(const ch3::Status& status, const Expected& expected) noexcept;
  void withdraw() noexcept;

  Comm& comm_;
  Tags tags_;
  int error_ = MPI_SUCCESS;
  bool is_barrier_;
  const Op* op_;
  OutstandingList& transfers_;
};

}  // namespace tern::coll
