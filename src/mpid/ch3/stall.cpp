#include "mpid/ch3/stall.hpp"

#include "mpid/ch3/deadlock.hpp"
#include "mpid/ch3/emit.hpp"
#include "mpid/ch3/engine.hpp"
#include "mpid/ch3/held.hpp"
#include "mpid/ch3/progress_thread.hpp"
#include "mpid/ch3/series.hpp"

namespace tern::ch3 {

WaitingThread::WaitingThread(Waiter& waiter) noexcept : waiter(waiter) {
  if (!on_progress_thread()) threads_in_waits.push_back(*this);
}

Nanoseconds attend_to_stall(Waiter& waiter, Nanoseconds time) noexcept {
  Nanoseconds again = std::min(
      {look_for_deadlock(waiter, time), compare_waiter(waiter, time), compare_tasks(time)});
  for (WaitingThread& thread : threads_in_waits) {
    again = std::min(again, compare_waiter(thread.waiter, time));
  }
  return again;
}

bool handle_stall(Vc& sender, const Header& header, const Terms& terms) noexcept {
  switch (header.tag) {
    case kSurvey:
    case kEcho:
      handle_survey(sender, header, terms);
      return true;
    case kTurnedAway:
      return handle_turned_away(sender, header, terms);
    case kWaitingIn:
    case kElsewhere:
      handle_comparison(sender, header, terms);
      return true;
    default:
      return false;
  }
}

bool is_within_call(const Vc& peer) noexcept {
  return !peer.failed() && !peer.hung_up && !peer.hang_up_wanted &&
         (peer.contact || peer.name.job == engine().job.id);
}

void send_or_drop(Vc& peer, const Header& header, const Terms& terms) noexcept {
  if (peer.path == Path::self) {
    handle_stall(peer, header, terms);
  } else if (is_within_call(peer) && engine().network.connect(peer) && peer.backlog.empty() &&
             peer.streams.empty()) {
    emit_terms(peer, header, terms, false);
  }
}

}  // namespace tern::ch3
