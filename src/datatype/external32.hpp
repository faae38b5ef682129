// The standard's portable representation: big-endian, with a fixed size for each basic type.
#pragma once

#include "datatype/datatype.hpp"

namespace tern {

// Each moves count * type->external_size bytes of external data.
void pack_external32(const Buffer& from, std::byte* to);
void unpack_external32(const std::byte* from, const Buffer& to);

}  // namespace tern
