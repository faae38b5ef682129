// Carries out steps on a communicator. After an error it goes on, so that the other processes are
// not left waiting, and keeps the first.
#pragma once

#include <vector>

#include "coll/core/mismatch.hpp"
#include "coll/core/steps.hpp"
#include "mpid/ch3/request.hpp"

namespace tern::coll {

class Executor {
 public:
  struct Outstanding {
    ch3::Request* request;
    std::size_t least;  // the bytes that a receive must get
    bool receives = false;
  };
  using OutstandingList = std::vector<Outstanding>;

  // `transfers` is empty, and is borrowed so that its capacity can outlast one collective.
  Executor(Comm& comm, int tag, const Op* op, OutstandingList& transfers) noexcept
      : comm_(comm), tag_(tag), op_(op), transfers_(transfers) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() {
    if (!transfers_.empty()) [[unlikely]] {
      withdraw();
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
    if (error_ == MPI_SUCCESS) error_ = error;
  }
  [[nodiscard]] int tag() const noexcept { return tag_; }
  [[nodiscard]] bool failed() const noexcept { return error_ != MPI_SUCCESS; }
  int take_error() noexcept { return std::exchange(error_, MPI_SUCCESS); }

 private:
  [[nodiscard]] Comm& context(const Step& step) const noexcept {
    return step.side == Side::local && comm_.is_inter() ? *comm_.local : comm_;
  }
  void begin_transfer(const Step& step);
  void copy(const Buffer& from, const Buffer& to);
  void combine(const Step& step) const;
  void judge(const ch3::Status& outcome, std::size_t least, bool received) noexcept;
  void withdraw() noexcept;

  Comm& comm_;
  int tag_;
  int error_ = MPI_SUCCESS;
  const Op* op_;
  OutstandingList& transfers_;
};

}  // namespace tern::coll
