// Finds out whether a sender that this process's budget holds is what this process waits for.
//
// A process that holds sends surveys those it waits for, now and then, and each that is itself in a
// wait or a failing test passes the survey on (Chandy, Misra and Haas). A sender that waits for its
// held send brings it back, which shows a cycle. Each echoes once all that it asked have echoed, so
// the last echo shows that nobody within reach can move. One that is outside MPI keeps silent.
// Any of these packets may be lost: another survey follows.
#pragma once

#include "mpid/ch3/stall.hpp"

namespace tern::ch3 {

// As attend_to_stall.
Nanoseconds look_for_deadlock(const Waiter& waiter, Nanoseconds time) noexcept;

// Handles kSurvey and kEcho.
void handle_survey(Vc& sender, const Header& header, const Terms& terms) noexcept;

}  // namespace tern::ch3
