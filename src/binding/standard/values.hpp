// Translators for the values that a list of constants does not describe. See families.hpp.
#pragma once

#include <type_traits>

#include "binding/generated/standard_values.hpp"

namespace tern::standard {

template <class Pointer>
Pointer as_pointer(std::uintptr_t value) noexcept {
  return reinterpret_cast<Pointer>(value);
}

// Exchanges two values, and leaves the others alone.
template <class T>
T exchanged(T value, std::type_identity_t<T> one, std::type_identity_t<T> other) noexcept {
  return value == one ? other : value == other ? one : value;
}

// A code keeps its class and its message, and lies on the same side of MPI_ERR_LASTCODE.
struct Codes : Translator<int> {
  static int native(int code) noexcept;
  static int standard(int code) noexcept { return code == MPI_SUCCESS ? code : failure(code); }

 private:
  [[gnu::cold, gnu::noinline]] static int failure(int code) noexcept;
};

struct Files : Translator<Handle, MPI_File> {
  static MPI_File native(Handle file) noexcept {
    return as_pointer<MPI_File>(exchanged(file, kFileNull, 0));
  }
  static Handle standard(MPI_File file) noexcept {
    return exchanged(reinterpret_cast<Handle>(file), kFileNull, 0);
  }
};

struct Buffers {
  template <class Pointer>
  static Pointer native(Pointer buffer) noexcept {
    // A branch is shorter than the conditional move that [[unlikely]] still gives.
    if (__builtin_expect_with_probability(buffer == as_pointer<Pointer>(kInPlace), 0, 1)) {
      return MPI_IN_PLACE;
    }
    return buffer;
  }
};

// Buffers for buffered sends.
struct Attachments : Translator<void*> {
  static void* native(void* buffer) noexcept {
    return exchanged(buffer, as_pointer<void*>(kBufferAutomatic), MPI_BUFFER_AUTOMATIC);
  }
  static void* standard(void* buffer) noexcept { return native(buffer); }
};

struct Weights {
  template <class Pointer>
  static Pointer native(Pointer weights) noexcept {
    if (weights == as_pointer<Pointer>(kUnweighted)) return MPI_UNWEIGHTED;
    return weights == as_pointer<Pointer>(kWeightsEmpty) ? MPI_WEIGHTS_EMPTY : weights;
  }
};

struct Displacements {
  static MPI_Offset native(MPI_Offset displacement) noexcept {
    return exchanged(displacement, kDisplacementCurrent, MPI_DISPLACEMENT_CURRENT);
  }
};

struct VariableHandles : Translator<MPI_T_pvar_handle> {
  static Native native(Standard handle) noexcept {
    return exchanged(handle, as_pointer<Native>(kTPvarAllHandles), MPI_T_PVAR_ALL_HANDLES);
  }
  static Standard standard(Native handle) noexcept { return native(handle); }
};

// The handle of any object but a message. A file's is its number.
Handle standard_handle(int handle) noexcept;

}  // namespace tern::standard
