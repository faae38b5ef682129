// Reaching a process of this node without its help.
#pragma once

#include "datatype/stripes.hpp"
#include "mpid/ch3/process.hpp"

namespace tern::ch3 {

// Copy between stripes of its private memory, at `base`, and their packed form. False if the
// settings or the kernel forbid it, from then on; a part may have been copied.
bool read_stripes(Vc& owner, Aint base, Stripes stripes, std::byte* packed) noexcept;
bool write_stripes(Vc& owner, Aint base, Stripes stripes, const std::byte* packed) noexcept;

// As notify(), for a process that this one may never have sent to.
void wake(Process process) noexcept;

// Throws if it belongs to another job and is known to have ended. If not, progress will notice its
// end from now on.
void check_alive(Process process);

}  // namespace tern::ch3
