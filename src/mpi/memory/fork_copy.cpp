#include "mpi/memory/fork_copy.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "mpi/memory/room.hpp"
#include "util/error.hpp"

namespace tern::mpi {

using ch3::Extent;

void ForkCopy::prepare() noexcept {
  std::array ends{-1, -1};
  error_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno;
  parents_end_ = Descriptor(ends[0]);
  childs_end_ = Descriptor(ends[1]);
}

void ForkCopy::wait_in_parent() noexcept {
  childs_end_ = {};
  char nothing = 0;
  if (parents_end_) TEMP_FAILURE_RETRY(read(parents_end_.get(), &nothing, 1));
  parents_end_ = {};
}

void ForkCopy::make_in_child(std::span<const Extent> units, std::span<const Extent> parts) {
  parents_end_ = {};
  errno = error_;
  if (error_ != 0) fail_system("make a pipe for its parent to wait on");
  std::uint64_t bytes = 0;
  for (const Extent& part : parts) bytes += part.size;
  Promise promise(bytes);
  for (const Extent& run : units) ch3::shared_heap().make_private(run);
  for (const Extent& part : parts) {
    ch3::shared_heap().fill_private(part);
    promise.fulfil(part.size);
  }
  childs_end_ = {};
}

}  // namespace tern::mpi
