// The wait for what the ranks have left running, such as a filter of their output or a tar in the
// background. It ends when they all have, when none shows any sign of work, or at a limit.
#pragma once

#include <map>

#include "pm/line_stream.hpp"
#include "pm/processes.hpp"
#include "pm/proxy/activity.hpp"

namespace tern::pm {

class Leftovers {
 public:
  // `job_input` is the inode of the job's standard input, which a daemon inherits and never reads.
  Leftovers(LineStream& link, ino_t job_input) : link_(link), job_input_(job_input) {}

  // For a job that is being killed. A filter reads a pipe, and so may hold what a rank has printed.
  void kill_all_but_filters();
  // The limit can only come nearer.
  void wait_at_most(Nanoseconds patience);

  void watch(EventLoop& loop);
  [[nodiscard]] bool over() const { return over_ || !has_children(); }

 private:
  struct Sighting {
    ProcessStatus status;
    Activity activity;
    Nanoseconds excess_cpu = 0;  // beyond what an idle loop takes
    Nanoseconds busy_until = 0;  // it is taken to have work until then
  };

  void look();
  [[nodiscard]] bool shows_work(Sighting& present, const Sighting& earlier) const;
  [[nodiscard]] bool awaits_nap(const Sighting& sighting) const;
  [[nodiscard]] std::string names(bool busy_only) const;

  LineStream& link_;
  ino_t job_input_;
  Nanoseconds began_ = awake_time();
  Nanoseconds limit_ = kNever;
  Nanoseconds last_look_ = began_;
  Nanoseconds last_work_ = began_;
  Nanoseconds longest_nap_ = 0;  // since then
  std::map<pid_t, Sighting> seen_;
  bool announced_ = false;
  bool over_ = false;
};

}  // namespace tern::pm
