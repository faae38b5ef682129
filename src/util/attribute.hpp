// The user's attributes on a communicator, datatype or window, in the order they were set.
#pragma once

#include <vector>

#include "util/counted.hpp"

namespace tern {

struct Attribute {
  Ref<Counted> keyval;
  void* value = nullptr;
};

using Attributes = std::vector<Attribute>;

}  // namespace tern
