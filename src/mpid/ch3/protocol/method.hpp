// How the data of a rendezvous moves between two ranks of a node. The receiver chooses.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// For a receive that can reach the sender's data, and whose payload has been limited to it. `own`
// is its buffer, if that is one run.
Method choose_method(Request& receive, const Rts& rts, Region own) noexcept;
// For a send that is about to move its data, which delays the receives from there.
void note_long_send(Request& send) noexcept;

}  // namespace tern::ch3
