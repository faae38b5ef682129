// Records a constructor's arguments, in order, for MPI_Type_get_contents.
#pragma once

#include <algorithm>
#include <span>

#include "datatype/datatype.hpp"
#include "util/integers.hpp"

namespace tern::mpi {

// The three kinds of number differ in the array that they go to: a large-count constructor's
// counts and addresses are both large counts.
class Recorder {
 public:
  Recorder(Datatype& made, int combiner, bool large = false) noexcept
      : contents_(made.contents.emplace(combiner)), large_(large) {}

  Recorder& integer(Count value) {
    contents_.integers.push_back(static_cast<int>(value));
    return *this;
  }
  Recorder& count(Count value) { return large_ ? address(value) : integer(value); }
  Recorder& address(Aint value) {
    large_ ? contents_.large_counts.push_back(value) : contents_.addresses.push_back(value);
    return *this;
  }
  Recorder& integers(Integers values) { return append(contents_.integers, values); }
  Recorder& counts(Integers values) { return large_ ? addresses(values) : integers(values); }
  Recorder& addresses(Integers values) {
    return large_ ? append(contents_.large_counts, values) : append(contents_.addresses, values);
  }

  // Ends the record with the old types, if there are any.
  void finish(std::span<Datatype* const> old_types) {
    contents_.types.expect(old_types.size());
    for (Datatype* const type : old_types) finish(*type);
  }
  void finish(Datatype& old_type) { contents_.types.push_back(&old_type); }

 private:
  template <class Numbers>
  Recorder& append(Numbers& numbers, Integers values) {
    auto* const to = numbers.extend(values.size());
    values.visit([&](const auto* from) { std::copy_n(from, values.size(), to); });
    return *this;
  }

  Contents& contents_;
  bool large_;
};

}  // namespace tern::mpi
