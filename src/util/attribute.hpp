// The user's attributes on a communicator, datatype or window, in the order they were set.
#pragma once

#include "util/counted.hpp"
#include "util/keyed_list.hpp"

namespace tern {

struct Attribute {
  [[nodiscard]] const Counted* key() const noexcept { return keyval.get(); }
  [[nodiscard]] bool vacant() const noexcept { return !keyval; }

  Ref<Counted> keyval;
  void* value = nullptr;
};

using Attributes = KeyedList<Attribute>;

}  // namespace tern
