// libtern_malloc: offers each large block to the heap that libmpi attaches, and passes all else to
// the next allocator, which may be glibc's or one that the user preloads. It is C and needs only
// libc, because every child of a rank loads it too.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "malloc/heap.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

static const struct tern_malloc_heap no_heap;
static const struct tern_malloc_heap* attached = &no_heap;

// Filled at the first call. Starting a thread makes one, so there is no second thread yet.
static struct {
  void* (*malloc)(size_t);
  void* (*calloc)(size_t, size_t);
  void* (*realloc)(void*, size_t);
  void (*free)(void*);
  int (*posix_memalign)(void**, size_t, size_t);
  void* (*aligned_alloc)(size_t, size_t);
  void* (*memalign)(size_t, size_t);
  void* (*valloc)(size_t);
  size_t (*malloc_usable_size)(void*);
  int (*madvise)(void*, size_t, int);
  pid_t (*fork)(void);
  bool found;
} next;

static const struct tern_malloc_heap* heap(void) {
  // Pairs with the exchange in tern_malloc_attach.
  return __atomic_load_n(&attached, __ATOMIC_ACQUIRE);
}

static void before_fork(void) {
  if (heap() != &no_heap) heap()->before_fork();
}

static void after_fork_in_parent(void) {
  if (heap() != &no_heap) heap()->after_fork_in_parent();
}

static void after_fork_in_child(void) {
  if (heap() != &no_heap) heap()->after_fork_in_child();
}

#define FIND(name) (*(void**)& next.name = dlsym(RTLD_NEXT, #name))

// False for a call from within dlsym, which can do without memory.
__attribute__((cold, noinline)) static bool find_next(void) {
  static bool begun;
  if (begun) return false;
  begun = true;
  FIND(malloc);
  FIND(calloc);
  FIND(realloc);
  FIND(free);
  FIND(posix_memalign);
  FIND(aligned_alloc);
  FIND(memalign);
  FIND(valloc);
  FIND(malloc_usable_size);
  FIND(madvise);
  FIND(fork);
  next.found = true;
  // The heap's fork handlers call the next allocator, and all others may use the heap's blocks.
  // So they are registered after its own, and as early as can be.
  next.free(next.malloc(1));
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  return true;
}

static bool has_next(void) { return __builtin_expect(next.found, true) || find_next(); }

__attribute__((constructor)) static void start(void) { has_next(); }

bool tern_malloc_attach(const struct tern_malloc_heap* offered) {
  const struct tern_malloc_heap* none = &no_heap;
  // Pairs with the acquire in heap().
  return has_next() && __atomic_compare_exchange_n(&attached, &none, offered, false,
                                                   __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

static bool in_heap(const void* address) {
  const struct tern_malloc_heap* const own = heap();
  // Pairs with libmpi's store of the length, which follows that of the start.
  const size_t length = __atomic_load_n(&own->length, __ATOMIC_ACQUIRE);
  return length != 0 && (uintptr_t)address - own->start < length;
}

// The next allocator judges a bad alignment.
static void* from_heap(size_t size, size_t alignment, bool zeroed) {
  if (__builtin_expect(size < TERN_MALLOC_LEAST_BLOCK, true) || heap() == &no_heap) return NULL;
  return __builtin_popcountl(alignment) == 1 ? heap()->allocate(size, alignment, zeroed) : NULL;
}

void* malloc(size_t size) {
  void* const block = from_heap(size, 1, false);
  return block != NULL || !has_next() ? block : next.malloc(size);
}

void* calloc(size_t count, size_t size) {
  size_t bytes = 0;
  void* const block =
      __builtin_mul_overflow(count, size, &bytes) ? NULL : from_heap(bytes, 1, true);
  return block != NULL || !has_next() ? block : next.calloc(count, size);
}

void* aligned_alloc(size_t alignment, size_t size) {
  void* const block = from_heap(size, alignment, false);
  return block != NULL || !has_next() ? block : next.aligned_alloc(alignment, size);
}

void* memalign(size_t alignment, size_t size) {
  void* const block = from_heap(size, alignment, false);
  return block != NULL || !has_next() ? block : next.memalign(alignment, size);
}

void* valloc(size_t size) {
  void* const block = from_heap(size, getpagesize(), false);
  return block != NULL || !has_next() ? block : next.valloc(size);
}

int posix_memalign(void** result, size_t alignment, size_t size) {
  void* const block = alignment >= sizeof(void*) ? from_heap(size, alignment, false) : NULL;
  if (block == NULL) return has_next() ? next.posix_memalign(result, alignment, size) : ENOMEM;
  *result = block;
  return 0;
}

void free(void* block) {
  if (__builtin_expect(in_heap(block), false)) {
    heap()->release(block);
  } else if (has_next()) {
    next.free(block);
  }
}

size_t malloc_usable_size(void* block) {
  if (in_heap(block)) return heap()->size_of(block);
  return has_next() ? next.malloc_usable_size(block) : 0;
}

void* realloc(void* block, size_t size) {
  if (in_heap(block)) {
    if (size != 0) return heap()->reallocate(block, size);
    heap()->release(block);
    return NULL;
  }
  if (!has_next()) return NULL;
  // One that is large already stays, since the next allocator can move it without touching it.
  const size_t held = size < TERN_MALLOC_LEAST_BLOCK ? size : next.malloc_usable_size(block);
  void* const moved = held < TERN_MALLOC_LEAST_BLOCK ? from_heap(size, 1, false) : NULL;
  if (moved == NULL) return next.realloc(block, size);
  if (block != NULL) memcpy(moved, block, held);
  next.free(block);
  return moved;
}

int madvise(void* start, size_t length, int advice) {
  if (in_heap(start) && heap()->advise(start, length, advice)) return 0;
  return has_next() ? next.madvise(start, length, advice) : -1;
}

pid_t fork(void) {
  if (!in_heap(__builtin_frame_address(0))) return has_next() ? next.fork() : -1;
  dprintf(STDERR_FILENO,
          "tern: fork fails, as both processes would run on one stack in shared memory; get the "
          "stack from mmap, use posix_spawn, or run without -shared-malloc\n");
  errno = ENOTSUP;
  return -1;
}

// AddressSanitizer would refuse to start behind this library, which passes it every call.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
