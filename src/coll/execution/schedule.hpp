// The steps of a nonblocking or persistent collective: stored, and run by the progress engine.
// A schedule keeps its communicator, datatypes and operation alive.
#pragma once

#include <map>

#include "coll/core/sequel.hpp"
#include "coll/core/team.hpp"
#include "coll/execution/executor.hpp"
#include "mpid/ch3/progress.hpp"

namespace tern::coll {

// A step of a schedule that takes its own time. Transfers before it have been awaited.
class Stage {
 public:
  enum class Progress : std::uint8_t {
    none,  // the schedule stays ready, unless the stage has suspended it
    some,
    over,
    replaced,  // by Schedule::replace_stage
  };

  virtual ~Stage() = default;
  // Each time that its schedule starts.
  virtual void start() noexcept {}
  // What it throws is the collective's error, and ends the stage.
  virtual Progress advance() = 0;
  virtual void explain(ch3::Explanation& /*why*/) const {}
};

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
  [[nodiscard]] int error() const noexcept override { return executor_.error(); }
  void plan_after(const std::function<void()>& set_up, std::function<void()> plan) override;
  void keep(const Datatype& type) override;
  void explain(ch3::Explanation& why) const override;

  // The shared memory of a persistent one.
  void own(std::unique_ptr<SharedMemory> memory) noexcept { memory_ = std::move(memory); }
  void add_stage(std::unique_ptr<Stage> stage);
  // For the stage that is advancing: the steps that `emit` adds take its place for good.
  Stage::Progress replace_stage(const std::function<void()>& emit);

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
  std::map<int, ch3::Part> lost;  // the ranks that will do no more for this start

 private:
  class Planning;

  Stage::Progress advance_stage() noexcept;
  bool run_steps() noexcept;

  Ref<Comm> comm_;  // whose Series lists this
  std::unique_ptr<SharedMemory> memory_;
  std::vector<Step> steps_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::vector<std::uint64_t> pair_lengths_;  // of an alltoallv, by peer
  std::vector<Ref<const Datatype>> types_;
  Ref<const Op> op_;
  std::unique_ptr<Sequel> sequel_;
  Executor::OutstandingList transfers_;
  Executor executor_;
  ch3::Request* request_ = nullptr;  // while it runs
  std::size_t next_ = 0;
  ch3::Part part_;
  std::uint32_t starts_ = 0;
  Use use_;
  bool setting_up_ = false;  // of the steps being added
  bool advancing_ = false;   // a user's operation may call MPI, and so make progress
};

}  // namespace tern::coll
