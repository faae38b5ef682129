#include "mpi/memory/fork_copy.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "mpi/memory/room.hpp"
#include "util/error.hpp"

namespace tern::mpi {
namespace {

using ch3::Extent;

// Until a piece is done, its memory counts both as promised and as taken.
constexpr std::uint64_t kCopiedAtOnce = std::uint64_t{4} << 20;

// Pages that were never touched read as zeros in the child too, and cost it nothing.
std::vector<Extent> touched_parts(std::span<const Extent> units) {
  std::vector<Extent> parts;
  Extent touched;
  for (const Extent& run : units) {
    for (std::uint64_t start = run.offset; start < run.end();) {
      if (touched.end() <= start) touched = ch3::shared_heap().next_touched_pages(start);
      if (touched.size == 0) return parts;
      start = std::max(start, touched.offset);
      const std::uint64_t end = std::min({run.end(), touched.end(), start + kCopiedAtOnce});
      if (end <= start) break;
      parts.push_back({start, end - start});
      start = end;
    }
  }
  return parts;
}

}  // namespace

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

void ForkCopy::make_in_child(std::span<const Extent> units) {
  parents_end_ = {};
  errno = error_;
  if (error_ != 0) fail_system("make a pipe for its parent to wait on");
  const std::vector<Extent> parts = touched_parts(units);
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
