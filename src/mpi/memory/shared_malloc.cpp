#include "mpi/memory/shared_malloc.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "malloc/heap.h"
#include "mpi/memory/user_heap.hpp"
#include "mpid/ch3/memory.hpp"
#include "pmi/client.hpp"
#include "util/error.hpp"
#include "util/huge_pages.hpp"
#include "util/settings.hpp"

#pragma weak tern_malloc_attach

namespace tern::mpi {
namespace {

using Block = BlockPool::Block;

// MADV_DONTNEED_LOCKED, which older headers lack.
constexpr int kDropLockedPages = 24;
// From this size realloc looks for untouched pages, and leaves them so.
constexpr std::size_t kLeastSparseBlock = std::size_t{32} << 20;
// Bounds the harm of giving huge pages to a block that is never written.
constexpr std::size_t kMostCollapsed = std::size_t{256} << 20;

// A UserHeapLock guards these.
bool is_serving = false;
Block* newest_block = nullptr;  // unless it came from calloc, whose blocks often stay sparse

class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = value_; }

 private:
  int value_ = errno;
};

// Ends the process for any other address, as glibc does.
Block& live_block(void* address, const char* call) noexcept {
  if (Block* const block = malloc_pool->find(address)) return *block;
  dprintf(STDERR_FILENO, "tern: %s(%p): malloc did not give this address, or it has been freed\n",
          call, address);
  std::abort();
}

// The block can grow to `room` in place.
void* allocate_block(std::size_t size, std::size_t room, std::size_t alignment,
                     bool zeroed) noexcept try {
  const KeptErrno kept;
  BlockPool::Grant grant;
  {
    const UserHeapLock locked;
    if (locked.is_nested() || !is_serving) return nullptr;
    grant = malloc_pool->allocate(room, alignment);
    if (grant.block == nullptr) return nullptr;
    grant.block->size = size;
    newest_block = zeroed ? nullptr : grant.block;
  }
  if (zeroed) std::ranges::fill(grant.used, std::byte{});
  return grant.block->address;
} catch (const std::bad_alloc&) {
  return nullptr;
}

void release_block(void* address) noexcept try {
  const KeptErrno kept;
  const UserHeapLock locked;
  Block& block = live_block(address, "free");
  if (locked.is_nested()) return;
  if (newest_block == &block) newest_block = nullptr;
  malloc_pool->release(block);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only its place is lost
}

std::size_t size_of_block(void* address) noexcept {
  const UserHeapLock locked;
  return live_block(address, "malloc_usable_size").size;
}

// The parts of a block's first bytes that may hold more than zeros. Nothing if it is not worth
// asking, or cannot be told.
std::optional<std::vector<ch3::Extent>> touched_parts_of(const Block& block,
                                                         std::size_t length) noexcept try {
  if (length < kLeastSparseBlock || !is_serving) return std::nullopt;
  const std::optional<std::uint64_t> offset = ch3::shared_heap().offset_of(block.address, length);
  if (!offset) return std::nullopt;
  return ch3::shared_heap().touched_parts(std::array{ch3::Extent{*offset, length}});
} catch (const std::exception&) {
  return std::nullopt;
}

// Growing may claim units, which needs the heap's descriptor.
bool resize_in_place(Block& block, std::size_t size) noexcept try {
  return (is_serving || size <= block.place.size) && malloc_pool->resize(block, size);
} catch (const std::bad_alloc&) {
  return false;
}

void* reallocate_block(void* address, std::size_t size) noexcept {
  Block old{};
  std::optional<std::vector<ch3::Extent>> parts;
  {
    const KeptErrno kept;
    const UserHeapLock locked;
    Block& block = live_block(address, "realloc");
    old = block;
    if (!locked.is_nested() && resize_in_place(block, size)) return address;
    if (!locked.is_nested()) parts = touched_parts_of(block, std::min(size, old.size));
  }

  // Room to spare keeps a block that grows by small steps from being copied at each.
  const std::size_t room = size > old.size ? std::max(size, old.size + old.size / 2) : size;
  void* moved =
      size >= TERN_MALLOC_LEAST_BLOCK ? allocate_block(size, room, 1, parts.has_value()) : nullptr;
  if (moved == nullptr) moved = parts ? std::calloc(1, size) : std::malloc(size);
  if (moved == nullptr) return nullptr;
  if (!parts) {
    std::memcpy(moved, address, std::min(size, old.size));
  } else {
    for (const ch3::Extent& part : *parts) {
      const std::size_t at = part.offset - old.place.offset;
      std::memcpy(static_cast<std::byte*>(moved) + at, old.address + at, part.size);
      const KeptErrno kept;
      const UserHeapLock locked;
      malloc_pool->discard({old.address + at, part.size});
    }
  }
  release_block(address);
  return moved;
}

// Whether the kernel would heed MADV_HUGEPAGE for private memory, and not for the heap. Its default
// for that, `never`, leaves MADV_COLLAPSE free; `deny` does not.
bool advice_needs_collapse() noexcept {
  return system_allows_huge_pages() && !system_gives_shared_huge_pages();
}

// The kernel collapses only a range that has a page.
void give_huge_pages(std::span<std::byte> block) noexcept {
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(block.data()) % ch3::kHeapAlignment;
  std::size_t end = lead;
  for (; end + ch3::kHeapAlignment <= block.size(); end += ch3::kHeapAlignment) {
    if (!nemesis::prefault(block.subspan(end, kPage))) return;
  }
  if (end != lead) collapse_into_huge_pages(block.subspan(lead, end - lead));
}

// NumPy asks for huge pages in each array that it has just made. Faulting small ones in takes
// eight times as long as getting those at once.
bool advise_huge_pages(const std::byte* start) noexcept {
  std::span<std::byte> memory;
  {
    const UserHeapLock locked;
    Block* const block = newest_block;
    if (locked.is_nested() || block == nullptr || block->size > kMostCollapsed ||
        start < block->address || start >= block->address + block->size ||
        !malloc_pool->owns({start, 1})) {
      return false;
    }
    if (!advice_needs_collapse()) return false;
    if (!std::exchange(block->has_huge_pages, true)) memory = {block->address, block->size};
  }
  give_huge_pages(memory);
  return true;
}

bool advise_block(void* address, std::size_t length, int advice) noexcept {
  const KeptErrno kept;
  auto* const start = static_cast<std::byte*>(address);
  if (reinterpret_cast<std::uintptr_t>(start) % kPage != 0 || length > ch3::shared_heap().size()) {
    return false;
  }
  if (advice == MADV_HUGEPAGE) return advise_huge_pages(start);
  if (advice != MADV_DONTNEED && advice != MADV_FREE && advice != kDropLockedPages) return false;
  // The kernel would keep a shared page, and its content.
  const std::span pages(start, nemesis::round_up(length, kPage));
  const UserHeapLock locked;
  if (locked.is_nested() || !malloc_pool->owns(pages)) return false;
  malloc_pool->discard(pages);
  return true;
}

constinit tern_malloc_heap lent_heap{
    .start = 0,
    .length = 0,
    .allocate = [](std::size_t size, std::size_t alignment,
                   bool zeroed) { return allocate_block(size, size, alignment, zeroed); },
    .reallocate = reallocate_block,
    .release = release_block,
    .size_of = size_of_block,
    .advise = advise_block,
    .before_fork = before_fork,
    .after_fork_in_parent = after_fork_in_parent,
    .after_fork_in_child = after_fork_in_child};
bool is_attached = false;

// At load, so that the program's own handlers run outside these, and find the memory private.
// libtern_malloc has taken a place for them that is inside those of other libraries too.
[[gnu::constructor]] void watch_forks() noexcept {
  is_attached =
      tern_malloc_attach != nullptr && !sanitizer_owns_malloc() && tern_malloc_attach(&lent_heap);
  if (!is_attached) pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

void start_shared_malloc() {
  if (tern_malloc_attach == nullptr && settings().shared_malloc && pmi::client().job().rank == 0) {
    warn(
        "TERN_SHARED_MALLOC is set, but libtern_malloc.so is not loaded, so malloc gives private "
        "memory; add it to LD_PRELOAD, or link with -ltern_malloc");
  }
  if (!is_attached) return;
  const std::span<std::byte> mapping = ch3::shared_heap().open_for_malloc();
  if (mapping.empty()) return;
  const UserHeapLock locked;
  if (malloc_pool == nullptr) {
    malloc_pool = new BlockPool(ch3::shared_heap(), ch3::MemoryKind::system, kPage);
    lent_heap.start = reinterpret_cast<std::uintptr_t>(mapping.data());
    // Pairs with the acquire in libtern_malloc's in_heap().
    std::atomic_ref(lent_heap.length).store(mapping.size(), std::memory_order_release);
  }
  malloc_pool->set_keeping(true);
  is_serving = true;
}

void stop_shared_malloc() noexcept try {
  const UserHeapLock locked;
  if (std::exchange(is_serving, false)) malloc_pool->set_keeping(false);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): freed memory stays until exit
}

}  // namespace tern::mpi
