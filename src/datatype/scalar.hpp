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

inline constexpr int kIntegerFormats = static_cast<int>(Format::uint64) + 1;
inline constexpr int kFormats = static_cast<int>(Format::long_double) + 1;
inline constexpr int kMostNamedTypes = 96;
// Unnamed pairs with the same formats count as one.
inline constexpr int kMostPredefinedTypes = kMostNamedTypes + kFormats * kIntegerFormats;

struct Scalar {
  Family family = Family::none;
  Format format = Format::uint8;
  Format index = Format::int32;  // of a pair
  std::uint8_t number = 0;       // tells predefined types apart, and is below kMostPredefinedTypes
};

}  // namespace tern
