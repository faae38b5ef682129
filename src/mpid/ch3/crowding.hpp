// Sharing the host's CPUs with its other ranks, and with connected processes of other jobs.
#pragma once

#include "util/clock.hpp"

namespace tern::ch3 {

// Whether the processes awake on this host outnumber its usable CPUs.
bool outnumbered() noexcept;

// Whether they do, and one of them wants this CPU. Spinning is then harmful.
bool crowded() noexcept;

// Moves to another CPU if that evens them out.
void spread_out() noexcept;

// Call with a recent time after each yield.
void after_yield(Nanoseconds time) noexcept;

}  // namespace tern::ch3
