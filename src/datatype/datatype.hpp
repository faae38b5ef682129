// A datatype, and a typed buffer.
#pragma once

#include <cstddef>
#include <cstdint>

#include "util/attribute.hpp"
#include "util/counted.hpp"
#include "util/handle.hpp"

namespace tern {

using Count = MPI_Count;
using Aint = MPI_Aint;

class Datatype : public Counted, public Handled<Datatype, MPI_DATATYPE_NULL> {
 public:
  // The predefined type with that handle.
  static Datatype& predefined(MPI_Datatype handle) noexcept { return *find(handle); }

  Count size = 0;
  Aint lower_bound = 0;
  Aint extent = 0;
  Aint true_lower_bound = 0;
  Aint true_extent = 0;
  // Any number of elements is one ascending run of bytes, which starts at true_lower_bound.
  bool contiguous = true;
  bool committed = false;

  std::string name;
  Attributes attributes;
};

// Makes the predefined types. Later calls do nothing.
void define_datatypes();

// Send buffers are described by it too, and are never written.
struct Buffer {
  Buffer(const void* base, Count count, const Datatype& type) noexcept
      : base(const_cast<void*>(base)), count(count), type(&type) {}
  static Buffer of_bytes(const void* base, std::size_t length) noexcept {
    return {base, static_cast<Count>(length), Datatype::predefined(MPI_BYTE)};
  }

  [[nodiscard]] std::size_t bytes() const noexcept { return count * type->size; }
  [[nodiscard]] bool contiguous() const noexcept { return type->contiguous; }
  // Where the run of a contiguous buffer starts. Integer arithmetic, since MPI_BOTTOM is null.
  [[nodiscard]] std::byte* first_byte() const noexcept {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::intptr_t>(base) +
                                        type->true_lower_bound);
  }

  void* base;
  Count count;
  const Datatype* type;
};

}  // namespace tern
