// Attribute keys, and the caching calls for any kind of object.
//
// A key lives while the user or an attribute refers to it, and can be used for all of that time.
// Callbacks run without the library lock and may change any attribute, so nothing that points into
// an object's list is kept across one.
#pragma once

#include <cstdint>
#include <optional>

#include "util/attribute.hpp"
#include "util/handle.hpp"
#include "util/recycled.hpp"

namespace tern::mpi {

class Keyval : public Counted, public Handled<Keyval, MPI_KEYVAL_INVALID>, public Recycled {
 public:
  enum class Subject : std::uint8_t { communicator, datatype, window };
  // Every subject's handle is an int, so one shape serves for all.
  using Copy = MPI_Comm_copy_attr_function;
  using Delete = MPI_Comm_delete_attr_function;

  // Gives the user's handle. A null callback copies nothing or does nothing.
  static int create(Subject subject, Copy* copy, Delete* erase, void* state);
  // Throws unless the handle is that of a user's key for that subject.
  static Ref<Keyval> named(int handle, Subject subject) {
    Keyval* const key = find(handle);
    if (key == nullptr || key->subject_ != subject) refuse(handle, subject);
    return key;
  }
  // Drops the user's reference, if that has not been done yet, and invalidates the handle.
  static void free(int& handle, Subject subject);

  // `object` is the handle of the attributes' owner. If a callback fails, these throw its code and
  // leave the attribute as it was.
  [[nodiscard]] std::optional<void*> value_in(const Attributes& attributes) const {
    const Attribute* const found = attributes.find(this);
    return found != nullptr ? std::optional(found->value) : std::nullopt;
  }
  void set_in(Attributes& attributes, int object, void* value);
  void delete_in(Attributes& attributes, int object) const;
  // The value that a duplicate of the object gets, if any.
  [[nodiscard]] std::optional<void*> copy_from(const Attributes& attributes, int object) const;

 private:
  Keyval(Subject subject, Copy* copy, Delete* erase, void* state) noexcept
      : subject_(subject), copy_(copy), erase_(erase), state_(state) {}

  [[noreturn, gnu::cold]] static void refuse(int handle, Subject subject);

  Subject subject_;
  Copy* copy_;
  Delete* erase_;
  void* state_;
};

}  // namespace tern::mpi
