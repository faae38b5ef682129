// A datatype, and a typed buffer. A type has three descriptions, all fixed when it is constructed
// (construct.hpp): where its bytes lie, which basic types they hold, and the call that made it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "datatype/layout.hpp"
#include "datatype/scalar.hpp"
#include "util/attribute.hpp"
#include "util/counted.hpp"
#include "util/handle.hpp"

namespace tern {

class Datatype;

// Consecutive copies of one type in another's signature.
struct Member {
  Ref<const Datatype> type;
  Count count = 0;
};

// The arguments of the user's constructor call, as MPI_Type_get_contents returns them.
struct Contents {
  explicit Contents(int combiner) noexcept : combiner(combiner) {}

  int combiner;
  SmallVector<int, 16> integers;
  SmallVector<Aint, 4> addresses;
  SmallVector<Count, 1> large_counts;
  SmallVector<Ref<Datatype>, 4> types;
};

class Datatype : public SharedCounted,
                 public Handled<Datatype, MPI_DATATYPE_NULL>,
                 public Recycled {
 public:
  // The predefined type with that handle.
  static Datatype& predefined(MPI_Datatype handle) noexcept { return *find(handle); }

  // NOLINTNEXTLINE(modernize-use-equals-default): that would clear the whole object first.
  Datatype() noexcept {}
  ~Datatype() override;

  // The layout is compiled by construction, so this only permits communication.
  void commit() noexcept { committed = true; }

  // How a message refers to it.
  [[nodiscard]] std::string describe() const;

  // How many basic elements the first `bytes` packed bytes hold, or -1 if they end inside one.
  [[nodiscard]] Count elements_in(Count bytes) const noexcept;
  // The inverse, for a type that is not empty.
  [[nodiscard]] Count bytes_of(Count element_count) const;

  Count size = 0;
  Aint lower_bound = 0;
  Aint extent = 0;
  Aint true_lower_bound = 0;
  Aint true_extent = 0;
  // Any number of elements is one ascending run of bytes, which starts at true_lower_bound.
  bool contiguous = true;
  bool committed = false;

  // A bound that was set explicitly outranks the data in every type built from this one.
  bool lower_bound_is_set = false;
  bool upper_bound_is_set = false;
  Aint alignment = 1;
  Layout layout;

  // The signature. A scalar has no members, and no member is empty.
  SmallVector<Member, 4> members;
  const Datatype* basic = nullptr;  // the one predefined type, scalar or pair, that it consists of
  Scalar scalar;                    // of a predefined type
  Count elements = 0;               // scalars in it
  Count external_size = 0;          // in external32

  std::optional<Contents> contents;  // none for predefined and internal types
  std::string name;
  Attributes attributes;
};

// Makes the predefined types and operations. Later calls do nothing.
void define_datatypes();

// The named pair of those types, or MPI_DATATYPE_NULL.
MPI_Datatype find_pair_type(MPI_Datatype value, MPI_Datatype index) noexcept;
// Null unless `value` is a predefined type that has an order, and `index` a predefined integer.
Ref<Datatype> make_unnamed_pair(const Datatype& value, const Datatype& index);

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
