// What the duplicating and freeing of an object do to its attributes. The object is a Comm, a
// Datatype or anything else that is Handled and has `attributes`.
//
// These run the user's callbacks, which may call MPI, so the user must still hold the original's
// handle. A callback's failure is thrown with its code.
#pragma once

#include "util/attribute.hpp"

namespace tern::mpi {

namespace detail {
void copy_attributes(Attributes& from, int from_handle, Attributes& to, int to_handle,
                     long& to_user_references);
void delete_attributes(Attributes& attributes, int handle);
}  // namespace detail

// Runs the copy callbacks in the order the attributes were set. If one fails, the copies already
// made are deleted again and `to` is left with none.
template <class Object>
void copy_attributes(Object& from, Object& to) {
  if (from.attributes.empty()) return;
  detail::copy_attributes(from.attributes, from.handle(), to.attributes, to.handle(),
                          to.user_references);
}

// Runs the delete callbacks, last set first. If one fails, that attribute and the earlier ones
// stay, and the object should not be freed.
template <class Object>
void delete_attributes(Object& object) {
  if (!object.attributes.empty()) detail::delete_attributes(object.attributes, object.handle());
}

}  // namespace tern::mpi
