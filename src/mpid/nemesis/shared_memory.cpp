#include "mpid/nemesis/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "mpid/nemesis/record.hpp"
#include "util/error.hpp"
#include "util/memory_limits.hpp"

namespace tern::nemesis {
namespace {

std::uint64_t size_of(int file) {
  struct stat facts {};
  if (fstat(file, &facts) != 0) fail_system("examine shared memory");
  return facts.st_size;
}

std::byte* map_or_fail(void* at, std::size_t size, int protection, int flags, int file,
                       std::uint64_t offset) {
  void* const base = mmap(at, size, protection, flags, file, static_cast<off_t>(offset));
  if (base == MAP_FAILED) {
    fail_system(fmt::format("map {} of shared memory (see 'ulimit -v' and vm.max_map_count)",
                            size_text(size)),
                MPI_ERR_NO_MEM);
  }
  return static_cast<std::byte*>(base);
}

std::span<std::byte> reserve_addresses(std::size_t size, std::size_t alignment) {
  std::byte* const wide =
      map_or_fail(nullptr, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(wide) % alignment;
  if (lead != 0) munmap(wide, lead);
  munmap(wide + lead + size, alignment - lead);
  return {wide + lead, size};
}

}  // namespace

void grow(int file, std::uint64_t size) {
  if (size_of(file) >= size) return;
  // Growing past this limit would raise SIGXFSZ.
  if (file_size_limit() < size) {
    fail(MPI_ERR_NO_MEM,
         "shared memory needs a file size of {}, but the limit is {}; raise it with 'ulimit -f'",
         size_text(size), size_text(file_size_limit()));
  }
  // A file that several grow is sealed against shrinking, so this fails if another got further.
  if (ftruncate(file, static_cast<off_t>(size)) != 0 && size_of(file) < size) {
    fail_system("size shared memory", MPI_ERR_NO_MEM);
  }
}

// Older kernels undo the whole call at any signal, so a profiler's timer would stop a long one from
// ever finishing.
bool allocate_pages(int file, std::uint64_t offset, std::size_t size) noexcept {
  for (std::size_t step = size; size != 0; step = std::min(step, size)) {
    if (fallocate(file, 0, static_cast<off_t>(offset), static_cast<off_t>(step)) == 0) {
      offset += step;
      size -= step;
    } else if (errno == EINTR) {
      step = round_up((step + 1) / 2, kPage);
    } else {
      return false;
    }
  }
  return true;
}

// Delegates, so that the destructor frees the reserved addresses if mapping over them fails.
Mapping::Mapping(int file, std::uint64_t offset, std::size_t size, std::size_t alignment,
                 Access access)
    : Mapping() {
  size = round_up(size, kPage);
  if (alignment > kPage) range_ = reserve_addresses(size, alignment);
  const int protection = access == Access::full ? PROT_READ | PROT_WRITE : PROT_NONE;
  const int flags = range_.empty() ? MAP_SHARED : MAP_SHARED | MAP_FIXED;
  range_ = {map_or_fail(base(), size, protection, flags, file, offset), size};
  // Dumping the core would give memory to every page that has none.
  madvise(base(), size, MADV_DONTDUMP);
}

Mapping::~Mapping() {
  if (!range_.empty()) munmap(base(), range_.size());
}

SharedMemory::SharedMemory(Descriptor file, std::size_t size) : file_(std::move(file)) {
  grow(file_.get(), size);
  mapping_ = Mapping(file_.get(), 0, size);
}

bool SharedMemory::commit(std::span<std::byte> part) const noexcept {
  return allocate_pages(file_.get(), part.data() - base(), part.size());
}

bool prefault(std::span<std::byte> pages) noexcept {
  return madvise(pages.data(), pages.size(), MADV_POPULATE_WRITE) == 0;
}

}  // namespace tern::nemesis
