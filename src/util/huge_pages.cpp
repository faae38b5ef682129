#include "util/huge_pages.hpp"

#include <sys/mman.h>

#include "util/small_file.hpp"

namespace tern {

namespace {

constexpr int kCollapse = 25;  // MADV_COLLAPSE, since Linux 6.1

bool is_enabled(const char* setting) noexcept try {
  const std::string text =
      read_small_file(std::string("/sys/kernel/mm/transparent_hugepage/") + setting);
  return !text.empty() && text.find("[never]") == std::string::npos;
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace

bool system_allows_huge_pages() noexcept {
  static const bool enabled = is_enabled("enabled");
  return enabled;
}

bool system_gives_shared_huge_pages() noexcept {
  static const bool enabled = is_enabled("shmem_enabled");
  return enabled;
}

bool collapse_into_huge_pages(std::span<std::byte> memory) noexcept {
  return madvise(memory.data(), memory.size(), kCollapse) == 0;
}

}  // namespace tern
