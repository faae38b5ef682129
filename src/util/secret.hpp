// Random secrets and identifiers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tern {

using Secret = std::array<std::uint8_t, 16>;

void fill_random(void* bytes, std::size_t length);

template <class T>
T make_random() {
  T value;
  fill_random(&value, sizeof value);
  return value;
}

// Takes the same time wherever they differ.
bool same_secret(const Secret& one, const Secret& other) noexcept;

}  // namespace tern
