// What reductions and external32 need to know of a predefined type.
#pragma once

#include <cstdint>

namespace tern {

// The standard's groups of types, which settle the operations that are defined.
enum class Family : std::uint8_t { none, integer, floating, complex, logical, byte, pair };

// The machine's format of a number: of each half of a complex one, and of a pair's value.
enum class Format : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  int128,
  uint8,
  uint16,
  uint32,
  uint64,
  binary16,
  binary32,
  binary64,
  binary128,
  long_double,
};

inline constexpr int kMostPredefinedTypes = 96;

struct Scalar {
  Family family = Family::none;
  Format format = Format::uint8;
  bool index_is_int = true;  // of a pair; otherwise the index has the value's format
  std::uint8_t number = 0;   // distinct for each predefined type, and below kMostPredefinedTypes
};

}  // namespace tern
