// A plug-in opened with RTLD_LOCAL sees no other's common blocks, and would use a copy that
// libmpifort does not know. So this library makes its own global. It holds nothing else, which
// keeps MPI's functions out of the way of a plug-in that has others of the same names.
#include "fortran/blocks.hpp"

#include <dlfcn.h>

#define TERN_DEFINE(Type, name)       \
  alignas(kBlockAlignment) Type name; \
  [[gnu::alias(#name)]] extern Type shared_##name;
extern "C" {
TERN_COMMON_BLOCKS(TERN_DEFINE)
}

[[gnu::constructor]] static void make_blocks_global() {
  dlopen("libtern-blocks.so.12", RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}
