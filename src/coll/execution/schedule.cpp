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
      kind_(call.kind),
      use_(use) {
  steps_.reserve(8);
}

Schedule::~Schedule() {
  if (running()) stop_task();
  if (Link<Schedule>::linked()) Link<Schedule>::unlink();
}

void Schedule::keep(const Datatype* type) {
  if (!type->is_predefined() && (types_.empty() || types_.back().get() != type)) {
    types_.emplace_back(type);
  }
}

void Schedule::add(const Step& step) {
  if (step.action == Step::Action::await &&
      (steps_.empty() || steps_.back().action == Step::Action::await)) {
    return;
  }
  keep(step.source.type);
  keep(step.target.type);
  steps_.push_back(step);
}

ch3::Part Schedule::part_with(int peer) const noexcept {
  if (kind_ != Kind::alltoallv) return part_;
  std::size_t sent = 0;
  std::size_t expected = 0;
  for (const Step& step : steps_) {
    if (step.peer != peer) continue;
    if (step.action == Step::Action::send) sent = step.source.bytes();
    if (step.action == Step::Action::receive) expected = step.target.bytes();
  }
  return {part_.signature, pair_length(*comm_, peer, sent, expected)};
}

void Schedule::start(ch3::Request& request) {
  request_ = &request;
  next_ = 0;
  ++starts_;
  executor_.start();
  const Needs lock = needs_library() ? Needs::library : Needs::channel;
  start_task(*request.context, executor_.has_user_op() ? Needs::program_thread : lock);
  advance();
}

bool Schedule::advance() noexcept {
  if (advancing_) return false;
  advancing_ = true;
  const ch3::ActivityScope scope(activity);
  const std::size_t first = next_;
  for (; next_ < steps_.size(); ++next_) {
    if (steps_[next_].action != Step::Action::await) {
      executor_.begin(steps_[next_]);
    } else if (!executor_.settled()) {
      advancing_ = false;
      wait_for(*transfers_.back().request);
      return next_ != first;
    }
  }
  stop_task();
  advancing_ = false;
  ch3::Request& request = *std::exchange(request_, nullptr);
  const int error = executor_.take_error();
  request.status.error = sequel_ ? sequel_->finish(error) : error;
  request.complete();  // may destroy this
  return true;
}

}  // namespace tern::coll
