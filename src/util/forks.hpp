// A forked child keeps none of a rank's sockets. Its copies would hide the rank's death from peers
// and from the launcher, and keep the rank's ports and names taken.
#pragma once

namespace tern {

// From now on a forked child drops every socket that a Descriptor owns. A plug-in has Descriptors
// of its own, and so calls this too. Throws if there is no memory.
void keep_sockets_from_forks();

// In a forked child. Every call on the number then fails, but the number stays taken, so its owner
// can never close or write to a file of the child's by mistake.
void drop_inherited(int descriptor) noexcept;

}  // namespace tern
