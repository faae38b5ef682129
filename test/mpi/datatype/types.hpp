// What the datatype tests share.
#pragma once

#include <numeric>
#include <vector>

#include "harness/cases.hpp"

namespace test {

using Ints = std::vector<int>;
using Aints = std::vector<MPI_Aint>;

// A committed datatype that is freed at the end of its scope.
class Type {
 public:
  template <class Constructor, class... Arguments>
  explicit Type(Constructor constructor, Arguments... arguments) {
    OK(constructor(arguments..., &handle_));
    OK(MPI_Type_commit(&handle_));
  }
  Type(const Type&) = delete;
  Type& operator=(const Type&) = delete;
  ~Type() { OK(MPI_Type_free(&handle_)); }

  MPI_Datatype operator*() const { return handle_; }

 private:
  MPI_Datatype handle_ = MPI_DATATYPE_NULL;
};

inline Type structure(const Ints& lengths, const Aints& displacements,
                      const std::vector<MPI_Datatype>& types) {
  return Type(MPI_Type_create_struct, static_cast<int>(types.size()), lengths.data(),
              displacements.data(), types.data());
}

inline Ints counting(std::size_t length) {
  Ints numbers(length);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// The indices that a type of ints selects, in order.
inline Ints selection(MPI_Datatype type, int count = 1) {
  constexpr int kReach = 4096;
  Ints memory(std::size_t{2} * kReach);
  std::iota(memory.begin(), memory.end(), -kReach);
  int bytes = 0;
  OK(MPI_Pack_size(count, type, MPI_COMM_SELF, &bytes));
  Ints selected(bytes / sizeof(int));
  int position = 0;
  OK(MPI_Pack(&memory[kReach], count, type, selected.data(), bytes, &position, MPI_COMM_SELF));
  CHECK_EQ(position, bytes);
  return selected;
}

// The lower bound and the extent.
inline Aints bounds(MPI_Datatype type) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  OK(MPI_Type_get_extent(type, &lower, &extent));
  return {lower, extent};
}

}  // namespace test
