#include "pm/coordinator/ending.hpp"

#include <algorithm>
#include <utility>

#include "pm/event_loop.hpp"

namespace tern::pm {
namespace {

constexpr Nanoseconds kNewsPatience = kSecond;

}  // namespace

void Ending::record(int status, std::string cause) {
  if (status_is_final_) return;
  status_is_final_ = true;
  status_ = status;
  causes_.push_back(std::move(cause));
}

void Ending::spoil(std::string cause) {
  spoiled_ = true;
  // The last cause may be a provisional one.
  if (std::ranges::count(causes_, cause) == 0) causes_.insert(causes_.begin(), std::move(cause));
}

void Ending::fail(int status, std::string cause) {
  if (std::exchange(provisional_, false)) {
    status_ = status;
    causes_.insert(causes_.end() - 1, std::move(cause));
  } else if (status_is_final_ && !begun()) {
    causes_.push_back(std::move(cause));
  } else {
    record(status, std::move(cause));
  }
  if (std::exchange(awaits_news_, false) || !begun()) {
    kill_time_ = std::min(kill_time_, awake_time() + kMoment);
  }
}

void Ending::abort(int status, std::string cause, bool lost_peer) {
  if (interrupted_ ? lost_peer : begun()) return;
  const bool first = !status_is_final_ && !interrupted_;
  fail(status, std::move(cause));
  provisional_ = first;
  awaits_news_ = first && lost_peer;
  kill_time_ =
      awaits_news_ ? awake_time() + kNewsPatience : std::min(kill_time_, awake_time() + kMoment);
}

void Ending::interrupt(int status, std::string cause, Nanoseconds grace, bool status_is_final) {
  interrupted_ = true;
  awaits_news_ = false;
  if (begun()) return;
  if (!status_is_final_) status_ = status;
  status_is_final_ = status_is_final_ || status_is_final;
  causes_.push_back(std::move(cause));
  kill_time_ = awake_time() + std::min(grace, kNever / 2);
}

}  // namespace tern::pm
