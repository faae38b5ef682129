// The steps of a nonblocking or persistent collective: stored, and run by the progress engine.
// A schedule keeps its communicator, datatypes and operation alive.
#pragma once

#include "coll/core/sequel.hpp"
#include "coll/execution/executor.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern::coll {

class Schedule final : public Steps,
                       public ch3::Operation,
                       public ch3::Task,
                       public Link<Schedule> {
 public:
  enum class Use : bool { once, persistent };

  // The call has no MPI_IN_PLACE left.
  Schedule(Comm& comm, int tag, const Call& call, Use use,
           std::unique_ptr<Sequel> sequel = nullptr);
  ~Schedule() override;

  void add(const Step& step) override;
  void report(int error) noexcept override { executor_.report(error); }
  void explain(ch3::Explanation& why) const override {
    for (const Executor::Outstanding& transfer : transfers_) why.awaits(*transfer.request);
  }

  [[nodiscard]] bool persistent() const noexcept override { return use_ == Use::persistent; }
  void start(ch3::Request& request) override;
  bool advance() noexcept override;

  [[nodiscard]] int tag() const noexcept { return executor_.tag(); }
  // A sequel or a user's operation may touch anything.
  [[nodiscard]] bool needs_library() const noexcept override {
    return sequel_ || executor_.has_user_op();
  }
  [[nodiscard]] std::uint32_t starts() const noexcept { return starts_; }
  [[nodiscard]] ch3::Part part_with(int peer) const noexcept;
  [[nodiscard]] bool running() const noexcept { return request_ != nullptr; }

  ch3::Activity activity = ch3::Activity::unlabelled;  // of its transfers

 private:
  void keep(const Datatype* type);

  Ref<Comm> comm_;  // whose Series lists this
  std::vector<Step> steps_;
  std::vector<Ref<const Datatype>> types_;
  Ref<const Op> op_;
  std::unique_ptr<Sequel> sequel_;
  Executor::OutstandingList transfers_;
  Executor executor_;
  ch3::Request* request_ = nullptr;  // while it runs
  std::size_t next_ = 0;
  ch3::Part part_;
  std::uint32_t starts_ = 0;
  Kind kind_;
  Use use_;
  bool advancing_ = false;  // a user's operation may call MPI, and so make progress
};

}  // namespace tern::coll
