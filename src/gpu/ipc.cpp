#include "gpu/ipc.hpp"

#include <algorithm>

#include "gpu/watch.hpp"
#include "util/settings.hpp"

namespace tern::gpu {
namespace {

constexpr std::size_t kMostMappings = 256;

bool overlap(const Export& one, const Export& other) noexcept {
  return one.start < other.start + other.size && other.start < one.start + one.size;
}

}  // namespace

std::optional<Export> Export::of(OpenContext& gpu, const std::byte* data, std::size_t length) {
  const Allocation allocation = allocation_at(data);
  if (!allocation.exportable) return std::nullopt;
  Export exported{allocation.id,
                  reinterpret_cast<std::uint64_t>(allocation.start),
                  allocation.size,
                  static_cast<std::uint64_t>(data - allocation.start),
                  {}};
  if (!exported.holds(length) || !gpu.context->export_memory(allocation.start, exported.handle)) {
    return std::nullopt;
  }
  return exported;
}

Ref<Mapping> IpcCache::map(const Owner& owner, const Export& exported) {
  const auto known = std::ranges::find_if(mappings_, [&](const Ref<Mapping>& mapping) {
    return mapping->exported.id == exported.id && mapping->owner == owner;
  });
  if (known != mappings_.end()) {
    mappings_.splice(mappings_.begin(), mappings_, known);
    (*known)->stale = false;
    return (*known)->start != nullptr ? *known : nullptr;
  }
  bool displaces = false;
  for (const Ref<Mapping>& mapping : mappings_) {
    if (mapping->owner != owner || !overlap(mapping->exported, exported)) continue;
    displaces = mapping->stale = true;
  }
  if (!trim()) return nullptr;
  Ref<Mapping> mapping = mappings_.emplace_front(make_ref<Mapping>());
  mapping->owner = owner;
  mapping->exported = exported;
  mapping->start = gpu_.context->map(exported.handle);
  if (mapping->start != nullptr) return mapping;
  // A failure is remembered, unless it may be because the freed memory is still mapped.
  if (displaces) mappings_.pop_front();
  return nullptr;
}

bool IpcCache::trim() noexcept try {
  std::uint64_t bytes = 0;
  std::size_t count = 0;
  bool fits = true;
  std::optional<bool> idle;
  mappings_.remove_if([&](const Ref<Mapping>& mapping) {
    if (mapping->in_use()) return false;
    const std::uint64_t size = mapping->start != nullptr ? mapping->exported.size : 0;
    const bool over = count == kMostMappings ||
                      bytes + size > static_cast<std::uint64_t>(settings().gpu_ipc_cache);
    if (over || mapping->stale) {
      if (mapping->start == nullptr) return true;
      if (!idle) idle = gpu_.idle();
      if (*idle) return gpu_.context->unmap(mapping->start), true;
      fits &= !over;
    }
    bytes += size;
    count += over ? 0 : 1;
    return false;
  });
  return fits;
} catch (const std::exception&) {
  return false;
}

}  // namespace tern::gpu
