#include "mpid/nemesis/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>

#include "util/error.hpp"

namespace tern::nemesis {
namespace {

void grow(int file, std::size_t size) {
  struct stat facts {};
  if (fstat(file, &facts) != 0) fail_system("examine shared memory");
  if (static_cast<std::size_t>(facts.st_size) >= size) return;
  // Growing past this limit would raise SIGXFSZ.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
    fail(MPI_ERR_NO_MEM,
         "shared memory needs a file size of {} bytes, but the limit is {}; raise it with "
         "'ulimit -f'",
         size, limit.rlim_cur);
  }
  if (ftruncate(file, static_cast<off_t>(size)) != 0) {
    fail_system("size shared memory", MPI_ERR_NO_MEM);
  }
}

}  // namespace

SharedMemory::SharedMemory(Descriptor file, std::size_t size)
    : file_(std::move(file)), size_(size) {
  grow(file_.get(), size);
  void* const base = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (base == MAP_FAILED) {
    fail_system(fmt::format("map {} bytes of shared memory (see 'ulimit -v')", size),
                MPI_ERR_NO_MEM);
  }
  base_ = static_cast<std::byte*>(base);
  // Dumping the core would give memory to every page that has none.
  madvise(base, size, MADV_DONTDUMP);
}

SharedMemory::~SharedMemory() { munmap(base_, size_); }

bool SharedMemory::commit(std::span<std::byte> part) const noexcept {
  return TEMP_FAILURE_RETRY(fallocate(file_.get(), 0, part.data() - base_, part.size())) == 0;
}

void prefault(std::span<std::byte> pages) noexcept {
  madvise(pages.data(), pages.size(), MADV_POPULATE_WRITE);  // an old kernel faults them later
}

}  // namespace tern::nemesis
