#include "mpi/hangs/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <link.h>

#include <array>
#include <span>

#include "pmi/report.hpp"

namespace tern::mpi {

CallSite find_call_site() {
  std::array<void*, 64> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  CallSite site;
  for (void* const returns_to : std::span(frames).first(depth)) {
    const char* const inside = static_cast<const char*>(returns_to) - 1;
    Dl_info info{};
    link_map* object = nullptr;
    if (dladdr1(inside, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) continue;
    if (site.call.empty()) {
      std::string_view name = info.dli_sname != nullptr ? info.dli_sname : "";
      if (name.starts_with("PMPI")) name.remove_prefix(1);
      if (name.starts_with("MPI_") || name.starts_with("MPIX_")) site.call = name;
      continue;
    }
    const std::string_view path = info.dli_fname;
    const std::string_view file = path.substr(path.rfind('/') + 1);
    if (file.starts_with("libmpi")) continue;  // the binding of another language or ABI
    site.place = fmt::format("{}+{:#x}", pmi::printable(file),
                             reinterpret_cast<std::uintptr_t>(inside) - object->l_addr);
    break;
  }
  return site;
}

}  // namespace tern::mpi
