#include "mpi/errors/file_buffers.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <vector>

#include "util/clock.hpp"
#include "util/descriptor.hpp"

namespace tern::mpi {
namespace {

using Address = std::uintptr_t;

// Small regions come first, so that a program's large arrays use up only what is left of this.
constexpr Nanoseconds kSearchTime = 500 * kMillisecond;
// The heap and the first stack count as no larger than this, and so precede threads' stacks.
constexpr std::size_t kLikelyRegion = 1 << 20;
// Of malloc's, for a thread. What lies further into any other region is taken for an array.
constexpr std::size_t kLargestArena = 64 << 20;
constexpr std::size_t kSearchWindow = 256 << 10;

struct PrivateRegion {
  Address start;
  Address end;
  std::size_t precedence;  // the least comes first
};

// With no C stream, whose list stays locked while a flush of them all is blocked.
std::string read_own_maps() {
  const Descriptor file(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> part;
  for (ssize_t length = 0; (length = read(file.get(), part.data(), part.size())) > 0;) {
    text.append(part.data(), length);
  }
  return text;
}

std::vector<PrivateRegion> private_regions() {
  std::vector<PrivateRegion> regions;
  std::istringstream maps(read_own_maps());
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const Address start = std::strtoull(line.c_str(), &rest, 16);
    const Address end = std::strtoull(rest + 1, &rest, 16);
    const bool device = line.find(" /dev/") != std::string::npos;
    if (!std::string_view(rest).starts_with(" rw-p") || device) continue;
    const bool likely = line.ends_with("[heap]") || line.ends_with("[stack]");
    regions.push_back({start, likely ? end : std::min(end, start + kLargestArena),
                       likely ? std::min(end - start, kLikelyRegion) : end - start});
  }
  std::ranges::sort(regions, {}, &PrivateRegion::precedence);
  return regions;
}

class FileBuffer : std::filebuf {
 public:
  // Whether the bytes are those of a live buffer with output in it. A stray copy of its first word
  // is not followed by pointers that agree, and closing a buffer clears them.
  static bool holds_output(const std::filebuf& copy) {
    const auto member = [&copy](auto pointer) { return copy.*pointer; };
    const char* const base = (copy.*&FileBuffer::pbase)();
    const char* const next = (copy.*&FileBuffer::pptr)();
    const char* const end = (copy.*&FileBuffer::epptr)();
    return base != nullptr && base == member(&FileBuffer::_M_buf) && base < next && next <= end &&
           static_cast<std::size_t>(end - base) + 1 == member(&FileBuffer::_M_buf_size);
  }
};

// Memory is read through the kernel, so a region that another thread unmaps is no fault.
class BufferSearch {
 public:
  BufferSearch() {
    const std::filebuf sample;
    std::memcpy(&table_, static_cast<const void*>(&sample), sizeof table_);
  }

  void search(PrivateRegion region) {
    for (Address at = region.start; at < region.end && now() < deadline_; at += kSearchWindow) {
      const std::size_t words =
          read(at, window_.data(), std::min(kSearchWindow, region.end - at)) / sizeof(Address);
      for (std::size_t word = 0; word < words; ++word) {
        if (window_[word] == table_) examine(at + word * sizeof(Address));
      }
    }
  }

 private:
  std::size_t read(Address from, void* to, std::size_t length) const {
    return std::max<ssize_t>(pread(memory_.get(), to, length, static_cast<off_t>(from)), 0);
  }

  void examine(Address place) const {
    // The search meets its own copies too.
    if (place - reinterpret_cast<Address>(window_.data()) < kSearchWindow) return;
    alignas(std::filebuf) char copy[sizeof(std::filebuf)];
    const bool found = read(place, copy, sizeof copy) == sizeof copy &&
                       std::memcmp(copy, &table_, sizeof table_) == 0 &&
                       FileBuffer::holds_output(*reinterpret_cast<std::filebuf*>(copy));
    explicit_bzero(copy, sizeof copy);
    if (found) reinterpret_cast<std::filebuf*>(place)->pubsync();
  }

  Descriptor memory_{open("/proc/self/mem", O_RDONLY | O_CLOEXEC)};
  Address table_ = 0;
  std::vector<Address> window_ = std::vector<Address>(kSearchWindow / sizeof(Address));
  Nanoseconds deadline_ = now() + kSearchTime;
};

}  // namespace

void flush_file_buffers() {
  BufferSearch search;
  for (const PrivateRegion region : private_regions()) search.search(region);
}

}  // namespace tern::mpi
