// The ways to translate a family of constants between the standard ABI and the native one.
//
// A translator names the `Standard` and the `Native` type, and has a function that gives each. No
// translation fails: a value that is invalid in one ABI becomes one that is invalid in the other,
// and the native entry point reports it.
#pragma once

#include <tern/mpi_defs.h>

#include <array>
#include <climits>
#include <cstdint>
#include <span>

namespace tern::standard {

// A predefined handle is a small number, and any other is the native handle, whose top bit is set.
using Handle = std::uintptr_t;

struct Pair {
  int standard;
  int native;
};

// One-to-one over all integers. An outsider keeps its value, unless that means something on the
// other side; it then gets a value that a member has left vacant.
constexpr int permuted(std::span<const Pair> family, int value, int Pair::*from, int Pair::*to) {
  // Replaces a member of one side by its partner.
  const auto cross = [&](int Pair::*side, int Pair::*other) {
    for (const Pair& pair : family) {
      if (pair.*side != value) continue;
      value = pair.*other;
      return true;
    }
    return false;
  };
  if (cross(from, to)) return value;
  while (cross(to, from)) {
  }
  return value;
}

int to_native(std::span<const Pair> family, int value) noexcept;
int to_standard(std::span<const Pair> family, int value) noexcept;

template <class S, class N = S>
struct Translator {
  using Standard = S;
  using Native = N;
};

template <const auto& kFamily, class N = int>
struct Numbers : Translator<int, N> {
  static N native(int value) noexcept { return static_cast<N>(to_native(kFamily, value)); }
  static int standard(int value) noexcept { return to_standard(kFamily, value); }
};

template <const auto& kFamily>
struct Bits : Translator<int> {
  static int native(int bits) noexcept { return each_bit(bits, to_native); }
  static int standard(int bits) noexcept { return each_bit(bits, to_standard); }

 private:
  static int each_bit(unsigned bits, decltype(to_native)* translate) noexcept {
    int result = 0;
    for (; bits != 0; bits &= bits - 1) result |= translate(std::span(kFamily), bits & -bits);
    return result;
  }
};

// Special ranks and tags, which lie from -1 to -4 and are on the path of every message.
template <const auto& kFamily>
struct Sentinels : Translator<int> {
  static int native(int value) noexcept { return through(kNative, value); }
  static int standard(int value) noexcept { return through(kStandard, value); }

 private:
  using Table = std::array<signed char, 4>;

  static constexpr Table table(int Pair::*from, int Pair::*to) {
    Table result{};
    for (int i = 0; i < 4; ++i) result[i] = permuted(kFamily, ~i, from, to);
    return result;
  }
  static int through(const Table& table, int value) noexcept {
    if (static_cast<unsigned>(value) < -4U) [[likely]] {
      return value;
    }
    return table[~value];
  }

  static constexpr Table kNative = table(&Pair::standard, &Pair::native);
  static constexpr Table kStandard = table(&Pair::native, &Pair::standard);
};

// By standard value, for every kind of handle; 0, which is no handle, where none is predefined.
using HandleTable = std::array<int, 0x300>;
extern const HandleTable native_handles;

template <const auto& kFamily>
struct Handles : Translator<Handle, int> {
  static int native(Handle handle) noexcept {
    // A predicted branch, unlike a lookup, lets the call begin on the communicator at once.
    if constexpr (kFamily[0].native == MPI_COMM_NULL) {
      static_assert(kFamily[1].native == MPI_COMM_WORLD);
      if (handle == kFamily[1].standard) [[likely]] {
        return MPI_COMM_WORLD;
      }
    }
    return handle < native_handles.size() ? native_handles[handle] : static_cast<int>(handle);
  }
  static Handle standard(int handle) noexcept {
    for (const Pair& pair : kFamily) {
      if (pair.native == handle) return pair.standard;
    }
    return static_cast<unsigned>(handle);
  }
};

}  // namespace tern::standard
