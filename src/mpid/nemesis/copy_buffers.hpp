// Copy buffers pass back and forth between two ranks, each with one fragment of data.
//
// Writing to a ring costs two transfers of each cache line: the sender takes it back from the
// receiver, who then fetches it. The lines of a copy buffer that has just been read are already
// here, so a reply in it costs one. A ring brings some to its pair. Whoever holds one may fill it,
// and hands it over by a Pointer in a ring or on a collective's board. The other holds it once it
// has read it. So a process can hold copy buffers before it has a ring of its own to send them by.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "util/memcheck.hpp"

namespace tern::nemesis {

// In shared memory, it says where other shared memory lies, the same in every mapping.
class Pointer {
 public:
  void aim_at(const std::byte* target) noexcept {
    distance_ = reinterpret_cast<std::intptr_t>(target) - reinterpret_cast<std::intptr_t>(this);
  }
  [[nodiscard]] std::byte* target() const noexcept {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::intptr_t>(this) + distance_);
  }

 private:
  std::intptr_t distance_;
};
static_assert(sizeof(Pointer) == 8);

// The copy buffers that this process holds for one peer.
class CopyBuffers {
 public:
  [[nodiscard]] bool any() const noexcept { return !held_.empty(); }
  // Whether one has come since the last was taken: the peer spoke last.
  [[nodiscard]] bool fresh() const noexcept { return fresh_; }

  void add(std::byte* copy_buffer) noexcept {
    if (memcheck::running) return;
    held_.push_back(copy_buffer);
    fresh_ = true;
    filler_ = nullptr;
  }

  // The one that came last, since it is likeliest to be in the cache.
  std::byte* take() noexcept {
    std::byte* const copy_buffer = held_.back();
    held_.pop_back();
    fresh_ = false;
    filler_ = nullptr;
    return copy_buffer;
  }

  // The next to be taken may be filled ahead of time. That is forgotten when any comes or goes, or
  // at the next call. Gives null if there is none, or no filler.
  std::byte* fill_for(const void* filler) noexcept {
    filler_ = any() ? filler : nullptr;
    return filler_ != nullptr ? held_.back() : nullptr;
  }
  [[nodiscard]] const std::byte* filled_for(const void* filler) const noexcept {
    return filler == filler_ ? held_.back() : nullptr;
  }

 private:
  std::vector<std::byte*> held_;
  const void* filler_ = nullptr;
  bool fresh_ = false;
};

}  // namespace tern::nemesis
