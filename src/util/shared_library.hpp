// A library that is loaded on demand. It is never unloaded, since it may have left threads or
// handlers behind.
#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

#include "util/error.hpp"

namespace tern {

// Where Tern's own plug-ins may lie: beside the library, wherever that has been moved to.
std::vector<std::string> own_plugin_folders();

class SharedLibrary {
 public:
  // `package` is the Debian package to name if the library is missing.
  SharedLibrary(const char* file, const char* package, int scope = RTLD_LOCAL)
      : handle_(dlopen(file, RTLD_LAZY | scope)) {
    if (handle_ == nullptr) fail(MPI_ERR_OTHER, "{}; install it (Debian: {})", dlerror(), package);
  }

  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) fail(MPI_ERR_OTHER, "{}; a newer release is needed", dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_;
};

}  // namespace tern

// The library's function of that name, with the type that its header declares.
#define TERN_FUNCTION_IN(library, name) (library).find<decltype(name)>(#name)
