// How libmpi lends its shared heap to libtern_malloc. A change here needs a new name for
// tern_malloc_attach, since the two may come from different installations.
#pragma once

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): for C too
#include <stddef.h>   // NOLINT(modernize-deprecated-headers)
#include <stdint.h>   // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
extern "C" {
#endif

enum { TERN_MALLOC_LEAST_BLOCK = 256 << 10 };

// Any thread may call these. They keep errno.
struct tern_malloc_heap {
  // The addresses of all its blocks, and of no other allocator's. Set once, before the first block.
  uintptr_t start;
  size_t length;

  // Null if the next allocator is to serve it. The alignment is a power of two.
  void* (*allocate)(size_t size, size_t alignment, bool zeroed);
  // For addresses in the range, as realloc to a size above zero, free and malloc_usable_size.
  void* (*reallocate)(void* block, size_t size);
  void (*release)(void* block);
  size_t (*size_of)(void* block);
  // Likewise, as madvise. False if the kernel is to have the advice.
  bool (*advise)(void* start, size_t length, int advice);

  // NOLINTBEGIN(modernize-redundant-void-arg)
  void (*before_fork)(void);
  void (*after_fork_in_parent)(void);
  void (*after_fork_in_child)(void);
  // NOLINTEND(modernize-redundant-void-arg)
};

// From now on the heap gets its calls. False if another has come first.
__attribute__((visibility("default"))) bool tern_malloc_attach(const struct tern_malloc_heap* heap);

#ifdef __cplusplus
}
#endif
