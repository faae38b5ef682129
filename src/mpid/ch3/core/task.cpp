#include "mpid/ch3/core/task.hpp"

#include <algorithm>

namespace tern::ch3 {

void Event::signal() noexcept {
  while (!waiters_.empty()) waiters_.front().task->wake();
}

void Task::join(Tasks& tasks, Needs needs) noexcept {
  if (linked()) return wake();
  needs_ = needs;
  first_seen = 0;
  enter(tasks);
}

void Task::enter(Tasks& tasks) noexcept {
  tasks_ = &tasks;
  ++tasks.count_;
  tasks.ready_.push_back(*this);
  tasks.woken_ = true;
}

void Task::stop_task() noexcept {
  leave_lists();
  --tasks_->count_;
}

void Task::leave_lists() noexcept {
  unlink();
  if (waiter_.linked()) waiter_.unlink();
  waiting_ = false;
}

void Task::suspend() noexcept {
  leave_lists();
  waiting_ = true;
  tasks_->waiting_.push_back(*this);
}

void Task::wait_for(Event& event) noexcept {
  suspend();
  event.waiters_.push_back(waiter_);
}

void Task::wake() noexcept {
  if (!linked()) return;
  tasks_->woken_ = true;
  if (!waiting_) return;
  leave_lists();
  tasks_->ready_.push_back(*this);
}

void Task::hand_over(Tasks& tasks) noexcept {
  Task* top = tasks.handed_over_;
  do {
    next_handed_over_ = top;
  } while (!tasks.handed_over_.compare_exchange_weak(top, this));
}

void Tasks::wake_handed_over() noexcept {
  if (!any_handed_over()) return;
  for (Task* task = handed_over_.exchange(nullptr); task != nullptr;
       task = task->next_handed_over_) {
    task->handed_over_ = true;
    task->wake();
  }
}

Task::Needs Tasks::needs_of_ready() noexcept {
  Task::Needs most = Task::Needs::channel;
  for (const Task& task : ready_) most = std::max(most, task.needs());
  return most;
}

bool Tasks::any_polls() noexcept {
  // NOLINTNEXTLINE(readability-use-anyofallof): a List is no range.
  for (const Task& task : ready_) {
    if (task.needs() != Task::Needs::program_thread) return true;
  }
  return false;
}

// One that becomes ready meanwhile may need more than the caller has, so it gets the next turn.
bool Tasks::advance_ready(Task::Needs most) noexcept {
  while (!ready_.empty()) this_turn_.push_back(ready_.pop_front());
  woken_ = false;
  bool advanced = false;
  while (!this_turn_.empty()) {
    Task& task = this_turn_.pop_front();
    ready_.push_back(task);
    if (task.needs() <= most) advanced |= task.advance();
  }
  return advanced || woken_;
}

}  // namespace tern::ch3
