// Which kind of memory an address has. The library lock guards changes.
#pragma once

#include <map>

#include "datatype/gpu_buffer.hpp"
#include "mpid/memory/memory_kind.hpp"
#include "mpid/memory/shared_heap.hpp"

namespace tern::ch3 {

class AddressMap {
 public:
  explicit AddressMap(SharedHeap& heap) noexcept : heap_(heap) {}

  // For memory outside the heap.
  void label(std::span<const std::byte> memory, MemoryKind kind);
  // False if no labelled memory starts there.
  bool unlabel(const void* start) noexcept;

  // Of host memory, as far as MPI has given it out.
  [[nodiscard]] MemoryKind kind_of(const void* address) const noexcept {
    return heap_.given.may_hold(address) ? look_up(address) : MemoryKind::system;
  }
  [[nodiscard]] MemoryKind kind_of(const Buffer& buffer) const noexcept {
    return gpu::may_be_in_use() ? ask_driver(buffer) : kind_of(buffer.first_byte());
  }

 private:
  struct Label {
    std::size_t size;
    MemoryKind kind;
  };

  [[nodiscard]] MemoryKind look_up(const void* address) const noexcept;
  [[nodiscard, gnu::noinline]] MemoryKind ask_driver(Buffer buffer) const noexcept;

  SharedHeap& heap_;
  std::map<std::uintptr_t, Label> labels_;
};

}  // namespace tern::ch3
