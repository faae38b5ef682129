// libfabric keeps a network card's registration of an address until it sees munmap or madvise
// there. These cases watch madvise as it does.

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>

#include "mpi/memory/measures.hpp"

using namespace test;

namespace {

// Null once its page has been dropped.
std::atomic<const char*> registered = nullptr;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int madvise(void* start, std::size_t length,
                                                      int advice) noexcept {
  const char* const first = static_cast<char*>(start);
  if (advice == MADV_DONTNEED && first <= registered && registered < first + length) {
    registered = nullptr;
  }
  return reinterpret_cast<decltype(&madvise)>(dlsym(RTLD_NEXT, "madvise"))(start, length, advice);
}

MPI_CASE(watched, a_block_that_goes_back_to_the_system_is_seen_to_go) {
  char* block = nullptr;
  OK(MPI_Alloc_mem(32 * kMebi, MPI_INFO_NULL, static_cast<void*>(&block)));
  registered = block + kMebi;
  OK(MPI_Free_mem(block));
  CHECK(registered == nullptr);
}

// The window is too large for the cache, and only rank 0 gives its pages back.
MPI_CASE(watched, every_rank_sees_that_a_windows_pages_are_new) {
  char* before = nullptr;
  for (int round = 0; round < 2; ++round) {
    char* base = nullptr;
    MPI_Win win = MPI_WIN_NULL;
    OK(MPI_Win_allocate(10 * kMebi, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base),
                        &win));
    CHECK(round == 0 || (base == before && registered == nullptr));
    registered = before = base;
    OK(MPI_Win_free(&win));
  }
}
