#include "exhaustion/shortage.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

#include <bitset>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#ifndef __SANITIZE_ADDRESS__
#ifndef __SANITIZE_THREAD__
#define REPLACES_MALLOC
#endif
#endif

namespace test {
namespace {

Shortage planned = Shortage::none;
long first_failure = 0;
long seen = 0;
void* hoard = nullptr;  // a chain of blocks
rlimit data_limit{};

#ifdef REPLACES_MALLOC
struct Stack {
  static constexpr int kFramesCompared = 7;

  int depth = 0;
  std::uintptr_t hash = 0;
  bool within_mpi = false;
  bool by_new = false;
  bool by_hwloc = false;
};

Stack walk_stack() {
  Stack stack;
  const auto visit = [](_Unwind_Context* frame, void* state) {
    Stack& so_far = *static_cast<Stack*>(state);
    const std::uintptr_t address = _Unwind_GetIP(frame);
    dl_find_object found{};
    if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return _URC_NO_REASON;
    const char* const name = found.dlfo_link_map->l_name;
    if (*name != '\0' && so_far.depth++ < Stack::kFramesCompared) {
      const auto start = reinterpret_cast<std::uintptr_t>(found.dlfo_map_start);
      so_far.hash = so_far.hash * 1000003 + address - start;
      so_far.by_new |= so_far.depth == 1 && std::strstr(name, "/libstdc++") != nullptr;
    }
    so_far.by_hwloc |= std::strstr(name, "/libhwloc") != nullptr;
    so_far.within_mpi |= std::strstr(name, "/libmpi") != nullptr;
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &stack);
  return stack;
}

void take_all_descriptors() {
  const rlimit few{64, 64};
  setrlimit(RLIMIT_NOFILE, &few);
  while (dup(STDERR_FILENO) >= 0) continue;
}

bool is_refused(std::size_t size) {
  // The library has 16 such pieces in reserve, and takes them back when an object is made.
  constexpr std::size_t kReservePiece = 127 << 10;
  constexpr int kMostPiecesSpent = 12;
  static int pieces_spent = 0;
  static std::bitset<1 << 24> stacks_seen;
  if (planned == Shortage::none) return false;
  const Stack stack = walk_stack();
  // hwloc does not survive every failure of its own allocations.
  if (!stack.within_mpi || stack.by_hwloc) return false;
  if (planned == Shortage::lasting && seen >= first_failure) return true;
  const std::size_t place = stack.hash % (stacks_seen.size() - 3);
  if (size == kReservePiece && !stack.by_new) pieces_spent = 0;
  if (stacks_seen[place]) return false;
  if (planned == Shortage::each_new && (!stack.by_new || ++pieces_spent > kMostPiecesSpent))
    return false;
  stacks_seen[place] = true;
  if (++seen != first_failure) return planned == Shortage::each_new;
  if (planned == Shortage::once || planned == Shortage::lasting) return true;
  std::exchange(planned, Shortage::none) == Shortage::memory ? take_all_memory()
                                                             : take_all_descriptors();
  return false;
}

template <class Allocate>
void* unless_refused(std::size_t size, Allocate allocate) {
  if (!is_refused(size)) return allocate();
  errno = ENOMEM;
  return nullptr;
}
#endif

}  // namespace

void plan_shortage(Shortage shortage, long at) {
  planned = shortage;
  first_failure = at;
}

long allocations_seen() { return seen; }

void take_all_memory() {
  getrlimit(RLIMIT_DATA, &data_limit);
  const rlimit no_more{4096, data_limit.rlim_max};
  if (setrlimit(RLIMIT_DATA, &no_more) != 0) std::abort();
  // malloc caches short blocks by their exact size.
  for (std::size_t size = 1 << 20; size >= sizeof hoard; size -= size > 1024 ? size / 2 : 8) {
    while (void* const block = std::malloc(size)) {
      *static_cast<void**>(block) = std::exchange(hoard, block);
    }
  }
}

void give_memory_back() {
  while (hoard != nullptr) std::free(std::exchange(hoard, *static_cast<void**>(hoard)));
  setrlimit(RLIMIT_DATA, &data_limit);
}

}  // namespace test

#ifdef REPLACES_MALLOC
// NOLINTBEGIN: the names are the C library's.
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

[[gnu::visibility("default")]] void* malloc(std::size_t size) noexcept {
  return test::unless_refused(size, [&] { return __libc_malloc(size); });
}
[[gnu::visibility("default")]] void* calloc(std::size_t count, std::size_t size) noexcept {
  return test::unless_refused(size, [&] { return __libc_calloc(count, size); });
}
[[gnu::visibility("default")]] void* realloc(void* block, std::size_t size) noexcept {
  return test::unless_refused(size, [&] { return __libc_realloc(block, size); });
}
[[gnu::visibility("default")]] void* aligned_alloc(std::size_t unit, std::size_t size) noexcept {
  return test::unless_refused(size, [&] { return __libc_memalign(unit, size); });
}
}
// NOLINTEND
#endif
