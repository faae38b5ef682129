// Sharing the host's CPUs with its other ranks, and with connected processes of other jobs.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Moves this thread to another CPU if that evens them out.
void spread_out(Vci& vci) noexcept;
// Lets go of the locks and the CPU. `time` is a recent one.
void yield(Vci& vci, Released::Waiters waiters, Nanoseconds time) noexcept;

}  // namespace tern::ch3
