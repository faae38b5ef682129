// The dynamic linker adds each library to the end of its list. An empty library of Tern's is kept
// there, so one word, its link to the next, tells whether anything has been loaded since.

#include "gpu/watch.hpp"

#include <dlfcn.h>
#include <link.h>

#include <utility>

#include "util/shared_library.hpp"

namespace tern::gpu {
namespace {

void* marker = nullptr;
unsigned long long loads_seen = 0;

unsigned long long count_loads() noexcept {
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* count) {
        *static_cast<unsigned long long*>(count) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

// Without the marker every buffer takes a look, which is right but slower.
void move_marker_to_end() noexcept try {
  detail::watched = &detail::kUnsure;
  if (marker != nullptr) dlclose(std::exchange(marker, nullptr));
  for (const std::string& folder : own_plugin_folders()) {
    marker = dlopen((folder + "/tern-marker.so").c_str(), RTLD_LAZY);
    link_map* entry = nullptr;
    if (marker == nullptr || dlinfo(marker, RTLD_DI_LINKMAP, &entry) != 0) continue;
    detail::watched = reinterpret_cast<const void* const*>(&entry->l_next);
    return;
  }
} catch (const std::bad_alloc&) {
  loads_seen = 0;
}

Driver* adopt(Driver* found) noexcept {
  if (found != nullptr) detail::watched = &detail::kUnsure;
  return detail::driver = found;
}

}  // namespace

Driver* detail::look_for_driver() noexcept {
  if (count_loads() == loads_seen) return nullptr;
  move_marker_to_end();
  loads_seen = count_loads();
  return adopt(cuda_driver(/*load=*/false));
}

bool load_driver() noexcept {
  return detail::driver != nullptr || adopt(cuda_driver(/*load=*/true)) != nullptr;
}

Allocation allocation_at(const void* address) noexcept {
  Driver* const loaded = driver();
  return loaded != nullptr ? loaded->find(address) : Allocation{};
}

}  // namespace tern::gpu
