// A buffer of ints that knows what it should hold.
#pragma once

#include <cstdlib>

#include "harness/cases.hpp"

namespace test {

class Numbers {
 public:
  enum class Memory { from_malloc, from_mpi };

  // With a stride of 2 its type skips every other int.
  explicit Numbers(int count, int stride = 1, Memory memory = Memory::from_malloc)
      : count(count), stride_(stride), memory_(memory) {
    const std::size_t bytes = sizeof(int) * (static_cast<std::size_t>(count) * stride + 1);
    if (memory == Memory::from_mpi) {
      OK(MPI_Alloc_mem(static_cast<MPI_Aint>(bytes), MPI_INFO_NULL, &data));
    } else {
      data = static_cast<int*>(std::malloc(bytes));
    }
    clear();
    if (stride == 1) return;
    OK(MPI_Type_create_resized(MPI_INT, 0, stride * MPI_Aint{sizeof(int)}, &type));
    OK(MPI_Type_commit(&type));
  }
  Numbers(const Numbers&) = delete;
  Numbers& operator=(const Numbers&) = delete;
  ~Numbers() {
    if (type != MPI_INT) OK(MPI_Type_free(&type));
    memory_ == Memory::from_mpi ? OK(MPI_Free_mem(data)) : std::free(data);
  }

  void clear() {
    for (long i = 0; i <= long{count} * stride_; ++i) data[i] = kUntouched;
  }
  void fill(int seed) {
    for (long i = 0; i < count; ++i) data[i * stride_] = seed + static_cast<int>(i);
  }
  // Whether the first `length` are as fill(seed) makes them, and all else is untouched.
  [[nodiscard]] bool holds(int seed, int length) const {
    const volatile int* const now = data;
    for (long i = 0; i <= long{count} * stride_; ++i) {
      const bool filled = i % stride_ == 0 && i / stride_ < length;
      if (now[i] != (filled ? seed + i / stride_ : kUntouched)) return false;
    }
    return true;
  }
  [[nodiscard]] bool holds(int seed) const { return holds(seed, count); }

  int* data = nullptr;
  const int count;
  MPI_Datatype type = MPI_INT;

 private:
  static constexpr int kUntouched = -7;

  int stride_;
  Memory memory_;
};

}  // namespace test
