#include "datatype/kernels.hpp"

#include <cstdint>
#include <type_traits>

#include "util/cpu.hpp"

namespace tern {
namespace {

// A number at any address, in memory of any declared type.
template <class T>
struct [[gnu::packed, gnu::may_alias]] Real {
  T value;
};

template <class T>
struct [[gnu::packed, gnu::may_alias]] Complex {
  T real;
  T imaginary;
};

template <class T, class Index>
struct [[gnu::packed, gnu::may_alias]] Pair {
  T value;
  Index index;
};

// With an int, as a C structure lays it out. The padding is never written.
template <class T>
struct [[gnu::packed, gnu::may_alias]] PaddedPair {
  union [[gnu::packed]] {
    T value;
    int room_for_alignment;
  };
  union [[gnu::packed]] {
    int index;
    T room_for_size;
  };
};

// An operation reads all of its operands before it writes, since the result may be one of them.
template <class Rule>
struct OnValues {
  template <class T>
  static void apply(const Real<T>& a, const Real<T>& b, Real<T>& out) {
    out.value = static_cast<T>(Rule{}(T{a.value}, T{b.value}));
  }
};

// std::isnan lacks some of the formats.
bool is_nan(auto number) { return number != number; }  // NOLINT(misc-redundant-expression)

template <bool kLargest>
bool beats(auto a, auto b) {
  return kLargest ? a > b : a < b;
}

// A NaN on either side is the result. In two steps, each is a vector instruction.
template <bool kLargest>
struct Extreme {
  auto operator()(auto a, auto b) const {
    const auto winner = beats<kLargest>(a, b) ? a : b;
    return is_nan(a) ? a : winner;
  }
};
struct Sum {
  auto operator()(auto a, auto b) const { return a + b; }
};
struct Product {
  template <class T>
  auto operator()(T a, T b) const {
    // Promotion to int would make the product of two 16-bit numbers overflow.
    using Wide = std::conditional_t<std::is_same_v<T, std::uint16_t>, unsigned, T>;
    return Wide{a} * Wide{b};
  }
};
struct LogicalAnd {
  int operator()(auto a, auto b) const { return int{a != 0} & int{b != 0}; }
};
struct LogicalOr {
  bool operator()(auto a, auto b) const { return (a | b) != 0; }
};
struct LogicalXor {
  bool operator()(auto a, auto b) const { return (a != 0) != (b != 0); }
};
struct BitAnd {
  auto operator()(auto a, auto b) const { return a & b; }
};
struct BitOr {
  auto operator()(auto a, auto b) const { return a | b; }
};
struct BitXor {
  auto operator()(auto a, auto b) const { return a ^ b; }
};

struct ComplexProduct {
  template <class T>
  static void apply(const Complex<T>& a, const Complex<T>& b, Complex<T>& out) {
    const T real = a.real * b.real - a.imaginary * b.imaginary;
    const T imaginary = a.real * b.imaginary + a.imaginary * b.real;
    out.real = real;
    out.imaginary = imaginary;
  }
};

// A NaN beats every number, and ties with another NaN.
template <bool kLargest>
struct Location {
  template <class AnyPair>
  static void apply(const AnyPair& a, const AnyPair& b, AnyPair& out) {
    const auto left = a.value;
    const auto right = b.value;
    const bool take_a = is_nan(left)
                            ? !is_nan(right) || a.index < b.index
                            : beats<kLargest>(left, right) || (left == right && a.index < b.index);
    const auto value = take_a ? left : right;
    const auto index = take_a ? a.index : b.index;
    out.value = value;
    out.index = index;
  }
};

template <class Operation, class Element>
[[gnu::always_inline]] inline void loop(const void* a, const void* b, void* out,
                                        std::size_t bytes) noexcept {
  const auto* const left = static_cast<const Element*>(a);
  const auto* const right = static_cast<const Element*>(b);
  auto* const result = static_cast<Element*>(out);
  const std::size_t count = bytes / sizeof(Element);
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) Operation::apply(left[i], right[i], result[i]);
}

template <class Operation, class Element>
[[gnu::flatten]] void narrow_kernel(const void* a, const void* b, void* out,
                                    std::size_t bytes) noexcept {
  loop<Operation, Element>(a, b, out, bytes);
}

template <class Operation, class Element>
TERN_WIDE_VECTORS [[gnu::flatten]] void wide_kernel(const void* a, const void* b, void* out,
                                                    std::size_t bytes) noexcept {
  loop<Operation, Element>(a, b, out, bytes);
}

template <class Operation, class Element>
Kernel vectorised(bool wide) {
  return wide ? wide_kernel<Operation, Element> : narrow_kernel<Operation, Element>;
}

// No processor has vectors of numbers longer than eight bytes.
template <class Rule, class T>
Kernel on_values(bool wide) {
  if constexpr (sizeof(T) > 8) {
    return narrow_kernel<OnValues<Rule>, Real<T>>;
  } else {
    return vectorised<OnValues<Rule>, Real<T>>(wide);
  }
}

// T is the type for comparisons, and Wrapping the one for arithmetic.
template <class T, class Wrapping = T>
Kernel arithmetic(MPI_Op op, bool wide) {
  if (op == MPI_SUM) return on_values<Sum, Wrapping>(wide);
  if (op == MPI_MAX) return on_values<Extreme<true>, T>(wide);
  if (op == MPI_MIN) return on_values<Extreme<false>, T>(wide);
  if (op == MPI_PROD) return on_values<Product, Wrapping>(wide);
  return nullptr;
}

template <class T>
Kernel logical(MPI_Op op, bool wide) {
  if (op == MPI_LAND) return on_values<LogicalAnd, T>(wide);
  if (op == MPI_LOR) return on_values<LogicalOr, T>(wide);
  if (op == MPI_LXOR) return on_values<LogicalXor, T>(wide);
  return nullptr;
}

template <class T>
Kernel bitwise(MPI_Op op, bool wide) {
  if (op == MPI_BAND) return on_values<BitAnd, T>(wide);
  if (op == MPI_BOR) return on_values<BitOr, T>(wide);
  if (op == MPI_BXOR) return on_values<BitXor, T>(wide);
  return nullptr;
}

template <class AnyPair>
Kernel location_in(MPI_Op op) {
  if (op == MPI_MAXLOC) return narrow_kernel<Location<true>, AnyPair>;
  if (op == MPI_MINLOC) return narrow_kernel<Location<false>, AnyPair>;
  return nullptr;
}

template <class T, class Index>
Kernel location(MPI_Op op) {
  return location_in<Pair<T, Index>>(op);
}

template <class T>
Kernel for_pairs(MPI_Op op, Format index) {
  switch (index) {
    case Format::int8:
      return location<T, std::int8_t>(op);
    case Format::int16:
      return location<T, std::int16_t>(op);
    case Format::int32:
      return location<T, std::int32_t>(op);
    case Format::int64:
      return location<T, std::int64_t>(op);
    case Format::int128:
      return location<T, __int128_t>(op);
    case Format::uint8:
      return location<T, std::uint8_t>(op);
    case Format::uint16:
      return location<T, std::uint16_t>(op);
    case Format::uint32:
      return location<T, std::uint32_t>(op);
    case Format::uint64:
      return location<T, std::uint64_t>(op);
    default:  // MPI_2REAL and MPI_2DOUBLE_PRECISION
      return location<T, T>(op);
  }
}

template <class T, class Unsigned>
Kernel for_integers(MPI_Op op, Scalar scalar, bool wide) {
  const Family family = scalar.family;
  if (family == Family::pair) return for_pairs<T>(op, scalar.index);
  Kernel kernel = nullptr;
  if (family == Family::integer) kernel = arithmetic<T, Unsigned>(op, wide);
  if (kernel == nullptr && family != Family::byte) kernel = logical<Unsigned>(op, wide);
  if (kernel == nullptr && family != Family::logical) kernel = bitwise<Unsigned>(op, wide);
  return kernel;
}

template <class T>
Kernel for_floats(MPI_Op op, Scalar scalar, bool wide) {
  if (scalar.family == Family::pair) return for_pairs<T>(op, scalar.index);
  if (scalar.family == Family::floating || op == MPI_SUM) return arithmetic<T>(op, wide);
  return op == MPI_PROD ? vectorised<ComplexProduct, Complex<T>>(wide) : nullptr;
}

}  // namespace

Kernel find_padded_kernel(MPI_Op op, MPI_Datatype pair) noexcept {
  if (pair == MPI_DOUBLE_INT) return location_in<PaddedPair<double>>(op);
  if (pair == MPI_LONG_INT) return location_in<PaddedPair<long>>(op);
  if (pair == MPI_SHORT_INT) return location_in<PaddedPair<short>>(op);
  if (pair == MPI_LONG_DOUBLE_INT) return location_in<PaddedPair<long double>>(op);
  return nullptr;
}

Kernel find_kernel(MPI_Op op, Scalar scalar, bool wide) noexcept {
  if (scalar.family == Family::none) return nullptr;
  switch (scalar.format) {
    case Format::int8:
      return for_integers<std::int8_t, std::uint8_t>(op, scalar, wide);
    case Format::int16:
      return for_integers<std::int16_t, std::uint16_t>(op, scalar, wide);
    case Format::int32:
      return for_integers<std::int32_t, std::uint32_t>(op, scalar, wide);
    case Format::int64:
      return for_integers<std::int64_t, std::uint64_t>(op, scalar, wide);
    case Format::int128:
      return for_integers<__int128_t, __uint128_t>(op, scalar, wide);
    case Format::uint8:
      return for_integers<std::uint8_t, std::uint8_t>(op, scalar, wide);
    case Format::uint16:
      return for_integers<std::uint16_t, std::uint16_t>(op, scalar, wide);
    case Format::uint32:
      return for_integers<std::uint32_t, std::uint32_t>(op, scalar, wide);
    case Format::uint64:
      return for_integers<std::uint64_t, std::uint64_t>(op, scalar, wide);
    case Format::binary16:
#ifdef __FLT16_MANT_DIG__
      return for_floats<_Float16>(op, scalar, wide);
#else
      return nullptr;
#endif
    case Format::binary32:
      return for_floats<float>(op, scalar, wide);
    case Format::binary64:
      return for_floats<double>(op, scalar, wide);
    case Format::binary128:
      return for_floats<Quad>(op, scalar, wide);
    case Format::long_double:
      return for_floats<long double>(op, scalar, wide);
  }
  return nullptr;
}

}  // namespace tern
