// The thread that reads and writes for nonblocking accesses, one after another. It takes none of
// the library's locks, and sleeps while it has nothing to do.
#pragma once

#include "mpi/io/access.hpp"
#include "mpid/ch3/vci/vci.hpp"

namespace tern::io {

// The task must last, on that channel, until the worker has handed it over.
struct Errand : Link<> {
  Access* access = nullptr;
  ch3::Task* task = nullptr;
  ch3::Vci* channel = nullptr;
  int error = MPI_SUCCESS;
};

// Whether that much is worth two switches of thread, and threads are allowed.
bool is_worth_overlap(const Storage& storage, Count bytes) noexcept;

// For these two the caller holds the library.
//
// False if the access needs the library, or no thread can be had.
bool give_to_worker(Errand& errand) noexcept;
// Once it has done what it was given. The next errand starts another.
void stop_worker() noexcept;

}  // namespace tern::io
