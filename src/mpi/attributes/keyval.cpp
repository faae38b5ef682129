#include "mpi/attributes/keyval.hpp"

#include <array>

#include "mpi/arguments/handles.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::mpi {
namespace {

const char* plural_of(Keyval::Subject subject) {
  constexpr std::array kPlurals{"communicators", "datatypes", "windows"};
  return kPlurals[static_cast<int>(subject)];
}

template <class Callback, class... Arguments>
void call_user(const char* purpose, Callback* callback, Arguments... arguments) {
  int code = MPI_SUCCESS;
  {
    const ch3::Unlocked unlocked;
    code = callback(arguments...);
  }
  if (code != MPI_SUCCESS)
    fail(code, "an attribute's {} callback returned error {}", purpose, code);
}

}  // namespace

int Keyval::create(Subject subject, Copy* copy, Delete* erase, void* state) {
  const Ref<Keyval> key(new Keyval(subject, copy, erase, state));
  return give_handle(key.get());
}

void Keyval::refuse(int handle, Subject subject) {
  if (const Keyval* const key = find(handle)) {
    fail(MPI_ERR_KEYVAL, "keyval was made for {}; make another for {}", plural_of(key->subject_),
         plural_of(subject));
  }
  if (handle == MPI_KEYVAL_INVALID) {
    fail(MPI_ERR_KEYVAL, "keyval is MPI_KEYVAL_INVALID; it has been freed or was never made");
  }
  constexpr int kKindShift = 26;
  if (handle >> kKindShift == MPI_TAG_UB >> kKindShift) {
    fail(MPI_ERR_KEYVAL,
         "keyval is predefined; it can only be read, from the objects that have it");
  }
  fail(MPI_ERR_KEYVAL, "keyval is {:#x}, which has been freed or was never made",
       static_cast<unsigned>(handle));
}

void Keyval::free(int& handle, Subject subject) {
  const Ref<Keyval> key = named(handle, subject);
  // Programs free a key both in its delete callback and afterwards.
  if (key->user_references > 0) take_handle(*key);
  handle = MPI_KEYVAL_INVALID;
}

void Keyval::set_in(Attributes& attributes, int object, void* value) {
  delete_in(attributes, object);
  attributes.push_back({this, value});
}

void Keyval::delete_in(Attributes& attributes, int object) const {
  // Freeing an object deletes from the back.
  const auto find_own = [&] {
    return !attributes.empty() && attributes.back().key() == this ? &attributes.back()
                                                                  : attributes.find(this);
  };
  Attribute* found = find_own();
  if (found != nullptr && erase_ != nullptr) {
    call_user("delete", erase_, object, handle(), found->value, state_);
    found = find_own();
  }
  if (found != nullptr) attributes.erase(*found);
}

std::optional<void*> Keyval::copy_from(const Attributes& attributes, int object) const {
  if (copy_ == nullptr) return std::nullopt;
  const std::optional<void*> value = value_in(attributes);
  if (!value) return std::nullopt;
  void* copied = nullptr;
  int wanted = 0;
  call_user("copy", copy_, object, handle(), state_, *value, static_cast<void*>(&copied), &wanted);
  if (wanted == 0) return std::nullopt;
  return copied;
}

}  // namespace tern::mpi
