// What the stand-in driver offers beyond CUDA's API. Functions are named as they are exported,
// such as "cuMemAlloc_v2".
#pragma once

#include <dlfcn.h>

namespace standin {

struct Controls {
  long (*calls)(const char* function);  // so far, by this process
  long (*open_mappings)();              // of other processes' memory
  // The nth call from now, counting from 1, does nothing and returns `code`.
  void (*fail)(const char* function, long nth, int code);
};

// Null on a real driver.
inline const Controls* controls() {
  return static_cast<const Controls*>(dlsym(RTLD_DEFAULT, "standin_controls"));
}

}  // namespace standin
