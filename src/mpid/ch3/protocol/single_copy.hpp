// The ways in which a receiver on the sender's node can take a long message by itself.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// For one run of host memory.
void say_where_data_lies(const Device& device, const std::byte* data, Rts& rts) noexcept;
// Takes all that `to` has room for, if it can and that is quickest, and says how.
Fin::Copy copy_from_sender(Vc& sender, const Rts& rts, Payload& to) noexcept;
// For a message that this process sends to itself.
void copy_within_process(Payload& from, Payload& to) noexcept;

}  // namespace tern::ch3
