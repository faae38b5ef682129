// The thread that TERN_PROGRESS_THREAD or a GPU stream asks for. It makes progress while the
// program stays outside MPI, and keeps out of the way while the program is calling it.
#pragma once

#include "mpid/ch3/vci/vci.hpp"

namespace tern::ch3 {

// Each is called with the library lock held, and does nothing if there is nothing to do.
void start_progress_thread(Device& device);
void stop_progress_thread(Device& device) noexcept;

}  // namespace tern::ch3
