#include "coll/execution/schedule.hpp"

#include "mpid/ch3/tracking.hpp"

namespace tern::coll {

Schedule::Schedule(Comm& comm, int tag, const Call& call, Use use, std::unique_ptr<Sequel> sequel)
    : Steps({}),
      comm_(&comm),
      op_(call.op),
      sequel_(std::move(sequel)),
      executor_(comm, tag, call, transfers_),
      part_(part_of(comm, call)),
      use_(use) {
  steps_.reserve(8);
  if (call.kind != Kind::alltoallv) return;
  pair_lengths_.resize(comm.peer_count());
  for (int peer = 0; peer < comm.peer_count(); ++peer) {
    pair_lengths_[peer] = pair_length(comm, peer, call);
  }
}

Schedule::~Schedule() {
  if (running()) stop_task();
  if (Link<Schedule>::linked()) Link<Schedule>::unlink();
}

void Schedule::keep(const Datatype& type) {
  if (!type.is_predefined() && (types_.empty() || types_.back().get() != &type)) {
    types_.emplace_back(&type);
  }
}

void Schedule::add(const Step& step) {
  if (step.action == Step::Action::await &&
      (steps_.empty() || steps_.back().action >= Step::Action::await)) {
    return;
  }
  keep(*step.source.type);
  keep(*step.target.type);
  steps_.emplace_back(step).sets_up = setting_up_;
}

void Schedule::add_stage(std::unique_ptr<Stage> stage) {
  const auto number = static_cast<int>(stages_.size());
  stages_.push_back(std::move(stage));
  add({Step::Action::await, Side::local, 0, no_buffer(), no_buffer()});
  add({Step::Action::stage, Side::local, number, no_buffer(), no_buffer()});
}

Stage::Progress Schedule::replace_stage(const std::function<void()>& emit) {
  std::vector<Step> others = std::exchange(steps_, {});
  setting_up_ = others[next_].sets_up;
  const int error = error_of([&] {
    emit();
    add({Step::Action::await, Side::local, 0, no_buffer(), no_buffer()});
    others.insert(others.begin() + next_ + 1, steps_.begin(), steps_.end());
  });
  steps_ = std::move(others);
  if (error != MPI_SUCCESS) fail_recorded(error);
  steps_.erase(steps_.begin() + next_);
  return Stage::Progress::replaced;
}

class Schedule::Planning final : public Stage {
 public:
  Planning(Schedule& schedule, std::function<void()> plan) noexcept
      : schedule_(schedule), plan_(std::move(plan)) {}

  Progress advance() override {
    // One that is itself part of a set-up leaves this to the last.
    if (!schedule_.steps_[schedule_.next_].sets_up) {
      auto& steps = schedule_.steps_;
      const auto here = steps.begin() + schedule_.next_;
      const auto kept =
          std::remove_if(steps.begin(), here, [](const Step& step) { return step.sets_up; });
      schedule_.next_ = kept - steps.begin();
      steps.erase(kept, here);
    }
    schedule_.call = nullptr;
    return schedule_.replace_stage(plan_);
  }

 private:
  Schedule& schedule_;
  std::function<void()> plan_;
};

void Schedule::plan_after(const std::function<void()>& set_up, std::function<void()> plan) {
  add({Step::Action::await, Side::local, 0, no_buffer(), no_buffer()});
  const bool enclosing = std::exchange(setting_up_, true);
  set_up();
  setting_up_ = enclosing;
  add_stage(std::make_unique<Planning>(*this, std::move(plan)));
}

void Schedule::explain(ch3::Explanation& why) const {
  for (const Executor::Outstanding& transfer : transfers_) why.awaits(*transfer.request);
  if (next_ < steps_.size() && steps_[next_].action == Step::Action::stage) {
    stages_[steps_[next_].peer]->explain(why);
  }
}

ch3::Part Schedule::part_with(int peer) const noexcept {
  return pair_lengths_.empty() ? part_ : ch3::Part{part_.signature, pair_lengths_[peer]};
}

void Schedule::start(ch3::Request& request) {
  request_ = &request;
  next_ = 0;
  ++starts_;
  if (!lost.empty()) lost.clear();
  for (auto step = steps_.begin(); !stages_.empty() && step != steps_.end(); ++step) {
    if (step->action == Step::Action::stage) stages_[step->peer]->start();
  }
  executor_.start();
  const Needs lock = needs_library() ? Needs::library : Needs::channel;
  start_task(*request.context, executor_.has_user_op() ? Needs::program_thread : lock);
  advance();
}

Stage::Progress Schedule::advance_stage() noexcept try {
  return stages_[steps_[next_].peer]->advance();
} catch (const std::exception& failure) {
  report(record_failure(failure));
  return Stage::Progress::over;
}

// As far as they go without waiting. Says whether anything was done.
bool Schedule::run_steps() noexcept {
  for (bool moved = false;; moved = true) {
    if (next_ == steps_.size()) return true;
    const Step& step = steps_[next_];
    const ch3::ActivityScope scope(step.sets_up ? ch3::Activity::internal : activity);
    if (step.action == Step::Action::stage) {
      const Stage::Progress progress = advance_stage();
      if (progress < Stage::Progress::over) return moved || progress == Stage::Progress::some;
      if (progress == Stage::Progress::replaced) continue;
    } else if (step.action != Step::Action::await) {
      executor_.begin(step);
    } else if (!executor_.settled()) {
      wait_for(*transfers_.back().request);
      return moved;
    }
    ++next_;
  }
}

bool Schedule::advance() noexcept {
  if (advancing_) return false;
  advancing_ = true;
  const bool moved = run_steps();
  advancing_ = false;
  if (next_ != steps_.size()) return moved;
  stop_task();
  ch3::Request& request = *std::exchange(request_, nullptr);
  const int error = executor_.take_error();
  request.status.error = sequel_ ? sequel_->finish(error) : error;
  request.complete();  // may destroy this
  return true;
}

}  // namespace tern::coll
