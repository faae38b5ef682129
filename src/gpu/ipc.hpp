// Device memory of one process, as another on its host reaches it.
#pragma once

#include <list>
#include <optional>

#include "gpu/open_context.hpp"
#include "util/counted.hpp"

namespace tern::gpu {

// A range in an allocation, as its owner describes it.
struct Export {
  // Nothing if the allocation cannot be exported, or does not hold the whole range.
  static std::optional<Export> of(OpenContext& gpu, const std::byte* data, std::size_t length);

  // Whether that many bytes from `offset` lie in the allocation.
  [[nodiscard]] bool holds(std::size_t length) const noexcept {
    return offset <= size && length <= size - offset;
  }

  std::uint64_t id;  // of the allocation. Its address may be used again, but this is not.
  std::uint64_t start;
  std::uint64_t size;
  std::uint64_t offset;
  IpcHandle handle;
};

// A process, by any name that no other on the host has.
using Owner = std::pair<std::uint64_t, std::uint64_t>;

// It stays mapped while anyone holds it.
struct Mapping : Counted {
  [[nodiscard]] bool in_use() const noexcept { return references() > 1; }

  Owner owner;
  Export exported{};
  std::byte* start = nullptr;  // here; null if it could not be mapped
  bool stale = false;          // its owner has freed it, or nobody will ask for it again
};

// Mapping takes 250 us, so mappings are kept. Each keeps its memory from the GPU even after its
// owner has freed it, so those not in use are held to TERN_GPU_IPC_CACHE.
class IpcCache {
 public:
  explicit IpcCache(OpenContext& gpu) noexcept : gpu_(gpu) {}

  // Null if the memory cannot be reached from here, or not now.
  Ref<Mapping> map(const Owner& owner, const Export& exported);
  // Unmaps what is stale or over the limit, unless that would wait. Says whether the rest fits.
  bool trim() noexcept;

 private:
  OpenContext& gpu_;
  std::list<Ref<Mapping>> mappings_;  // the last used first
};

}  // namespace tern::gpu
