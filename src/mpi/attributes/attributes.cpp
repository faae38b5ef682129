#include "mpi/attributes/attributes.hpp"

#include "mpi/attributes/keyval.hpp"

namespace tern::mpi::detail {
namespace {

Ref<Keyval> key_of(const Attribute& attribute) {
  return static_cast<Keyval*>(attribute.keyval.get());
}

void discard_attributes(Attributes& attributes, int handle) {
  while (!attributes.empty()) {
    try {
      delete_attributes(attributes, handle);
    } catch (const Error&) {
      // The failure to report is the copy's.
      if (!attributes.empty()) attributes.erase(attributes.back());
    }
  }
}

}  // namespace

void copy_attributes(Attributes& from, int from_handle, Attributes& to, int to_handle,
                     long& to_user_references) {
  try {
    // The callbacks may change the original's.
    const std::vector<Attribute> all(from.entries().begin(), from.entries().end());
    to.reserve(all.size());
    for (const Attribute& attribute : all) {
      const std::optional<void*> copied = key_of(attribute)->copy_from(from, from_handle);
      if (copied) to.push_back({attribute.keyval, *copied});
    }
  } catch (const Error&) {
    // The user never gets this handle, but the delete callbacks may use it.
    ++to_user_references;
    discard_attributes(to, to_handle);
    --to_user_references;
    throw;
  }
}

void delete_attributes(Attributes& attributes, int handle) {
  while (!attributes.empty()) key_of(attributes.back())->delete_in(attributes, handle);
}

}  // namespace tern::mpi::detail
