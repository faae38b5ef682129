// A reduction operation, predefined or the user's. define_datatypes() makes the predefined ones.
#pragma once

#include <cstddef>
#include <vector>

#include "datatype/datatype.hpp"
#include "datatype/kernels.hpp"

namespace tern {

namespace gpu {
class Gpu;
}

class Op : public SharedCounted, public Handled<Op, MPI_OP_NULL>, public Recycled {
 public:
  using Function = void (*)(void* in, void* inout, int* count, MPI_Datatype* type);
  using LargeFunction = void (*)(void* in, void* inout, Count* count, MPI_Datatype* type);
  // Calls the user's function for a binding whose handles are not the library's. `count` points to
  // what that function takes: an int or a Count.
  using Adapter = void (*)(void (*function)(), void* in, void* inout, void* count,
                           MPI_Datatype type);

  static Op& predefined(MPI_Op handle) noexcept { return *find(handle); }

  Op(MPI_Op predefined_handle, const char* name);
  Op(Function function, bool commutative) noexcept
      : commutative(commutative), function_(function) {}
  Op(LargeFunction function, bool commutative) noexcept
      : commutative(commutative), large_function_(function) {}

  // For a predefined operation, as each predefined type is made, so that reductions only read it.
  void learn(Scalar scalar) noexcept;

  // Throws MPI_ERR_OP unless a reduction may use this operation on that type. MPI_REPLACE and
  // MPI_NO_OP, which are for one-sided calls, are refused.
  void check(const Datatype& type) const;

  // inout = in op inout, for `count` elements laid out as `type` says. The pair has passed
  // check(). A user's function is called from here, and that needs the library lock.
  void apply(const void* in, void* inout, Count count, const Datatype& type) const;

  // The three-address form, which starts at the first byte of the data (Buffer::first_byte). Null
  // for a user's operation and for a type that is not contiguous.
  [[nodiscard]] Kernel kernel(const Datatype& type) const noexcept;

  const bool commutative;
  Adapter adapter = nullptr;

 private:
  [[nodiscard]] Kernel packed_kernel(const Datatype& type) const noexcept;
  void call_user(const void* in, void* inout, Count count, const Datatype& type) const;

  const char* name_ = nullptr;
  std::vector<Kernel> kernels_;  // by Scalar::number
  Function function_ = nullptr;
  LargeFunction large_function_ = nullptr;
};

// Whether that GPU can run the operation now, on aligned buffers of its own.
bool reduces_on(gpu::Gpu& gpu, const Op& op, const Datatype& type);

// out = left op right, with an operand on a GPU. All have one count and type, and `out` may be
// either of the others. A long one runs there if a kernel fits; the rest are staged, so a user's
// operation always gets host memory.
[[gnu::noinline]] void reduce_with_gpu(const Op& op, const Buffer& left, const Buffer& right,
                                       const Buffer& out);

}  // namespace tern
