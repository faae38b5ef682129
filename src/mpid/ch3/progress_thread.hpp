// The thread that TERN_PROGRESS_THREAD or a GPU stream asks for. It makes progress while the
// program stays outside MPI, and keeps out of the way while the program is calling it.
#pragma once

#include <cstdint>

namespace tern::ch3 {

// How many calls have taken the library lock, which guards it.
inline std::uint64_t calls_begun = 0;
// Reports of a stuck job are about the program's threads.
bool on_progress_thread() noexcept;

// Each is called with the library lock held, and does nothing if there is nothing to do.
void start_progress_thread();
void stop_progress_thread() noexcept;

}  // namespace tern::ch3
