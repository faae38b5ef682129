// A view of the user's array of counts or displacements, be they int, MPI_Aint or MPI_Count.
#pragma once

#include <tern/mpi_defs.h>

#include <cstddef>

namespace tern {

class Integers {
 public:
  Integers() = default;
  explicit Integers(const int* values, std::size_t size = 0) noexcept
      : values_(values), size_(size) {}
  explicit Integers(const MPI_Count* values, std::size_t size = 0) noexcept
      : values_(values), size_(size), wide_(true) {}

  MPI_Count operator[](std::size_t index) const noexcept {
    return wide_ ? static_cast<const MPI_Count*>(values_)[index]
                 : static_cast<const int*>(values_)[index];
  }
  // Calls `use` with the array as what it is, so that a loop need not ask at each element.
  template <class Use>
  auto visit(Use use) const {
    return wide_ ? use(static_cast<const MPI_Count*>(values_))
                 : use(static_cast<const int*>(values_));
  }
  // Zero where the entry point cannot know it, until with_size() says.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] const void* data() const noexcept { return values_; }
  [[nodiscard]] Integers with_size(std::size_t size) const noexcept {
    Integers sized = *this;
    sized.size_ = size;
    return sized;
  }

 private:
  const void* values_ = nullptr;
  std::size_t size_ = 0;
  bool wide_ = false;
};

}  // namespace tern
