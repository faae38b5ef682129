// When mpiexec stops its jobs, what it then says, and with what status it exits.
#pragma once

#include <string>
#include <vector>

#include "util/clock.hpp"

namespace tern::pm {

// In which ranks can write their last words.
constexpr Nanoseconds kMoment = 50 * kMillisecond;

class Ending {
 public:
  // A rank has died, or a host is lost. The kill follows after a moment, in which other ranks can
  // print why they too are about to give up.
  void fail(int status, std::string cause);
  // The same, except that another rank's death within that moment is blamed instead: a rank that
  // loses a peer aborts, and its message can overtake the news of the peer's exit. If that is the
  // likely cause, the news is awaited for longer, and after a signal the abort counts for nothing.
  void abort(int status, std::string cause, bool lost_peer);
  // A rank has failed in a way that does the others no harm.
  void record(int status, std::string cause);
  // The ranks have been sent a signal, and have this long to act on it. If `status_is_final`, how
  // they exit does not change the status.
  void interrupt(int status, std::string cause, Nanoseconds grace, bool status_is_final);
  void hurry() noexcept { kill_time_ = 0; }
  // Some of the job's results are missing. The status is 1, unless something else gives one.
  void spoil(std::string cause);

  [[nodiscard]] Nanoseconds kill_time() const noexcept { return kill_time_; }
  [[nodiscard]] bool begun() const noexcept { return kill_time_ != kNever; }
  [[nodiscard]] bool seeks_cause() const noexcept { return !begun() || awaits_news_; }
  [[nodiscard]] bool interrupted() const noexcept { return interrupted_; }
  [[nodiscard]] int status() const noexcept { return status_ == 0 && spoiled_ ? 1 : status_; }
  // Lines for the user.
  [[nodiscard]] const std::vector<std::string>& causes() const noexcept { return causes_; }

 private:
  int status_ = 0;
  std::vector<std::string> causes_;
  bool status_is_final_ = false;
  bool provisional_ = false;  // the last cause is an abort
  bool awaits_news_ = false;  // and it was for a lost peer
  bool interrupted_ = false;
  bool spoiled_ = false;
  Nanoseconds kill_time_ = kNever;
};

}  // namespace tern::pm
