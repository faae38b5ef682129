#pragma once
#include "datatype/datatype.hpp"
namespace tern::ch3 {
struct Payload {};
}  // namespace tern::ch3
