// From the user's handles to objects, and back.
//
// Each handle that the user holds is one counted reference and one of `user_references`. A handle
// is valid only while that is positive, however long the library keeps the object.
#pragma once

#include "util/counted.hpp"
#include "util/handle.hpp"

namespace tern::mpi {

namespace detail {
// `null_handle` says which kind was wanted.
[[noreturn, gnu::cold, gnu::noinline]] void bad_handle(int handle, int null_handle,
                                                       const char* argument);
[[noreturn, gnu::cold, gnu::noinline]] void not_freeable(int null_handle, const char* argument);
// Makes the object if it is a predefined one that is made at first use.
[[gnu::cold, gnu::noinline]] void define_on_demand(int handle);

template <class T>
[[gnu::always_inline]] inline T* held(int handle) noexcept {
  T* found = T::find(handle);
  return found != nullptr && found->user_references > 0 ? found : nullptr;
}
}  // namespace detail

// Throws the standard's class for a null, freed or meaningless handle, and names the argument.
template <class T>
[[gnu::always_inline]] inline T& object(int handle, const char* argument) {
  constexpr int kNull = T::kNullHandle;
  T* found = detail::held<T>(handle);
  if constexpr (kNull == MPI_GROUP_NULL || kNull == MPI_INFO_NULL || kNull == MPI_ERRHANDLER_NULL) {
    if (found == nullptr) {
      detail::define_on_demand(handle);
      found = detail::held<T>(handle);
    }
  }
  if (found == nullptr) [[unlikely]] {
    detail::bad_handle(handle, kNull, argument);
  }
  return *found;
}

// Null for the null handle.
template <class T>
T* optional_object(int handle, const char* argument) {
  return handle == T::kNullHandle ? nullptr : &object<T>(handle, argument);
}

// A handle that the user must free; the null handle for null.
template <class T>
int give_handle(T* given) {
  if (given == nullptr) return T::kNullHandle;
  const int handle = given->handle();
  if (!given->is_predefined()) {
    given->retain();
    ++given->user_references;
  }
  return handle;
}

// Undoes one give_handle, which may destroy the object.
template <class T>
void take_handle(T& given) noexcept {
  if (given.is_predefined()) return;
  --given.user_references;
  given.release();
}

}  // namespace tern::mpi
