// The dynamic linker adds each library to the end of its list. A marker is held open there, so one
// word, its link to the next, tells whether anything has been loaded since.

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

const unsigned long long loads_with_tern = count_loads();

bool take_as_marker(const char* name, int manner) noexcept {
  marker = dlopen(name, RTLD_LAZY | manner);
  link_map* entry = nullptr;
  if (marker == nullptr || dlinfo(marker, RTLD_DI_LINKMAP, &entry) != 0) return false;
  detail::watched = reinterpret_cast<const void* const*>(&entry->l_next);
  return true;
}

const char* name_of_last_library() noexcept {
  const char* name = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* last) {
        *static_cast<const char**>(last) = info->dlpi_name;
        return 0;
      },
      static_cast<void*>(&name));
  return name;
}

// A library that came with Tern serves, and needs no loading. The program may mean to unload a
// later one, so an empty library of Tern's is put behind that. Without a marker every buffer takes
// a look, which is right but slower.
void move_marker_to_end() noexcept try {
  detail::watched = &detail::kUnsure;
  if (marker != nullptr) dlclose(std::exchange(marker, nullptr));
  const char* const last = name_of_last_library();
  if (count_loads() == loads_with_tern && take_as_marker(last, RTLD_NOLOAD)) return;
  for (const std::string& folder : own_plugin_folders()) {
    if (take_as_marker((folder + "/tern-marker.so").c_str(), 0)) return;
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
  // Moving the marker frees the word that other channels' holders read.
  if (holds_library != nullptr && !holds_library()) return nullptr;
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
