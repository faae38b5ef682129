// Builds derived datatypes. Counts are not negative. Each call takes time and memory in proportion
// to its own arguments, and throws if a size or a bound overflows. Results are not committed.
#pragma once

#include <limits>
#include <span>

#include "datatype/datatype.hpp"
#include "util/integers.hpp"

namespace tern {

// All of a new type but its layout.
class TypeFacts {
 public:
  // The origins of the copies lie from `lowest` to `highest`. There is at least one.
  void add(const Datatype& type, Count copies, Aint lowest, Aint highest);
  // The same for blocks as TypeBuilder::add takes them.
  void add(const Datatype& type, Count length, Aint displacement, Count blocks, Aint stride);
  void expect_members(std::size_t count) { result_->members.expect(count); }
  Ref<Datatype> finish(Layout layout);

 private:
  static constexpr Aint kLeast = std::numeric_limits<Aint>::min();
  static constexpr Aint kMost = std::numeric_limits<Aint>::max();

  Ref<Datatype> result_ = make_ref<Datatype>();
  Aint data_begin_ = kMost;
  Aint data_end_ = kLeast;
  Aint set_lower_bound_ = kMost;
  Aint set_upper_bound_ = kLeast;
};

// A type from a list of blocks.
class TypeBuilder {
 public:
  // `blocks` blocks of `length` elements each. Displacement and stride are in bytes.
  void add(const Datatype& type, Count length, Aint displacement, Count blocks = 1,
           Aint stride = 0);
  // A block of one type at each displacement, which is in multiples of `unit` bytes. A single
  // length holds for all.
  void add_list(const Datatype& type, Integers lengths, Integers displacements, Aint unit);
  // A block of each type, at displacements in bytes.
  void add_struct(std::span<Datatype* const> types, Integers lengths, Integers displacements);
  Ref<Datatype> finish();

 private:
  template <class Lengths, class Displacement>
  void add_list(const Datatype& type, std::size_t count, Lengths length_of,
                const Displacement* displacements, Aint unit);

  TypeFacts facts_;
  LayoutBuilder layout_;
};

Ref<Datatype> make_contiguous(Count count, const Datatype& type);
Ref<Datatype> make_vector(Count blocks, Count length, Aint byte_stride, const Datatype& type);
Ref<Datatype> make_resized(const Datatype& type, Aint lower_bound, Aint extent);

// One dimension of an array of `total` elements, of which the type takes blocks of `length`, every
// `period` elements from `first`. The last block is cut short where the array ends.
Ref<Datatype> make_dimension(const Datatype& element, Count total, Count first, Count length,
                             Count period);

}  // namespace tern
