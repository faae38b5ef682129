// The one object of a type. It takes no heap, so it can be had when memory has run out, and is
// never destroyed, since users call MPI from exit handlers and static destructors.
#pragma once

#include <cstddef>
#include <new>

namespace tern {

template <class T>
T& lasting() noexcept {
  alignas(T) static std::byte storage[sizeof(T)];
  static T* const object = new (storage) T;
  return *object;
}

}  // namespace tern
