// Finds out whether a sender that this process's budget holds is what this process waits for.
//
// A process that holds sends surveys those it waits for, now and then, and each that is itself in a
// wait or a failing test passes the survey on (Chandy, Misra and Haas). A sender that waits for its
// held send brings it back, which shows a cycle. Each echoes once all that it asked have echoed, so
// the last echo shows that nobody within reach can move. One that is outside MPI keeps silent.
// Any of these packets may be lost: another survey follows.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// The caller holds the library. Gives the time by which to call again.
Nanoseconds look_for_deadlock(Device& device, const Waiter& waiter, Nanoseconds time) noexcept;
// Handles kSurvey and kEcho, which travel on channel 0. False if the packet makes no sense.
bool handle_survey(Vc& sender, const Header& header, Bytes payload) noexcept;

}  // namespace tern::ch3
