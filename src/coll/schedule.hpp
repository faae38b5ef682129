// The steps of a nonblocking or persistent collective: stored, and run by the progress engine.
// A schedule keeps its datatypes and operation alive, and its request keeps the communicator.
#pragma once

#include "coll/coll.hpp"
#include "coll/executor.hpp"
#include "mpid/ch3/explanation.hpp"

namespace tern::coll {

class Schedule final : public Steps, public ch3::Operation, public ch3::Task {
 public:
  enum class Use : bool { once, persistent };

  Schedule(Comm& comm, int tag, const Op* op, Use use, std::unique_ptr<Sequel> sequel = nullptr);
  ~Schedule() override;

  void add(const Step& step) override;
  void report(int error) noexcept override { executor_.report(error); }
  void explain(ch3::Explanation& why) const override {
    for (const Executor::Transfer& transfer : transfers_) why.awaits(*transfer.request);
  }

  [[nodiscard]] bool persistent() const noexcept override { return use_ == Use::persistent; }
  void start(ch3::Request& request) override;
  bool advance() noexcept override;

  [[nodiscard]] bool uses(const Comm& comm, int tag) const noexcept {
    return executor_.uses(comm, tag);
  }

  ch3::Part part;
  ch3::Activity activity = ch3::Activity::unlabelled;  // of its transfers

 private:
  void keep(const Datatype* type);

  std::vector<Step> steps_;
  std::vector<Ref<const Datatype>> types_;
  Ref<const Op> op_;
  std::unique_ptr<Sequel> sequel_;
  Executor::Transfers transfers_;
  Executor executor_;
  ch3::Request* request_ = nullptr;
  std::size_t next_ = 0;
  Use use_;
  bool advancing_ = false;  // a user's operation may call MPI, and so make progress
};

}  // namespace tern::coll
