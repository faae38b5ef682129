// Builds derived datatypes. Counts are not negative. Each call takes time and memory in proportion
// to its own arguments, and throws if a size or a bound overflows. Results are not committed.
#pragma once

#include <optional>

#include "datatype/datatype.hpp"

namespace tern {

// Every constructor is a list of blocks.
class TypeBuilder {
 public:
  // `blocks` blocks of `length` elements each. Displacement and stride are in bytes.
  void add(const Datatype& type, Count length, Aint displacement, Count blocks = 1,
           Aint stride = 0);
  Ref<Datatype> finish();

 private:
  void add_member(const Datatype& type, Count count);

  Ref<Datatype> result_ = make_ref<Datatype>();
  LayoutBuilder layout_;
  std::optional<Aint> data_begin_;
  std::optional<Aint> data_end_;
  std::optional<Aint> set_lower_bound_;
  std::optional<Aint> set_upper_bound_;
};

Ref<Datatype> make_contiguous(Count count, const Datatype& type);
Ref<Datatype> make_vector(Count blocks, Count length, Aint byte_stride, const Datatype& type);
Ref<Datatype> make_resized(const Datatype& type, Aint lower_bound, Aint extent);

// One dimension of an array of `total` elements, of which the type takes blocks of `length`, every
// `period` elements from `first`. The last block is cut short where the array ends.
Ref<Datatype> make_dimension(const Datatype& element, Count total, Count first, Count length,
                             Count period);

}  // namespace tern
