// The library's own threads.
#pragma once

#include <pthread.h>

#include <optional>

namespace tern {

// What TERN_PROGRESS_THREAD says.
bool may_start_threads() noexcept;
bool wants_polling_thread() noexcept;

// It has all signals blocked, since those are for the program's threads. Gives nothing, and sets
// errno, if the system refuses.
std::optional<pthread_t> start_own_thread(const char* name, void* (*run)(void*),
                                          void* argument) noexcept;

}  // namespace tern
