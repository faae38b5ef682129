// The steps of a blocking collective, which run as they are emitted and are not stored.
#pragma once

#include <optional>

#include "coll/execution/executor.hpp"
#include "mpid/ch3/lock.hpp"
#include "mpid/ch3/tracking.hpp"

namespace tern::coll {

class Runner final : public Steps {
 public:
  Runner(Comm& comm, Tags tags, const Call& call, Executor::OutstandingList& transfers) noexcept
      : Steps(storage_), executor_(comm, tags, call, transfers) {
    executor_.start();
  }

  void add(const Step& step) override {
    if (step.action == Step::Action::await) {
      if (held_) executor_.receive(*held_);
      held_.reset();
      executor_.settle();
      return;
    }
    if (held_ && step.action != Step::Action::send) {
      executor_.begin(*held_);
      held_.reset();
    }
    if (step.action == Step::Action::receive) {
      held_ = step;
    } else if (step.action == Step::Action::combine && executor_.has_user_op()) {
      const ch3::Locked locked;  // the function is given a handle, and may call MPI
      executor_.begin(step);
    } else {
      executor_.begin(step);
    }
  }

  void plan_after(const std::function<void()>& set_up, std::function<void()> plan) override {
    {
      const ch3::ActivityScope scope(ch3::Activity::internal);
      set_up();
    }
    plan();
  }

  void report(int error) noexcept override { executor_.report(error); }
  [[nodiscard]] int error() const noexcept override { return executor_.error(); }

  void throw_if_failed() {
    if (const int error = executor_.take_error(); error != MPI_SUCCESS) fail_recorded(error);
  }

 private:
  alignas(kAlignment) std::byte storage_[4096];
  Executor executor_;
  // The latest receive is held back: if an await comes next, the blocking receive is faster.
  std::optional<Step> held_;
};

}  // namespace tern::coll
