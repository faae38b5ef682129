// Both builds of every reduction kernel against plain scalar code.
#include "datatype/kernels.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <functional>
#include <random>

#include "util/cpu.hpp"

namespace tern {
namespace {

template <class T, class Index>
struct [[gnu::packed]] Located {
  bool operator==(const Located& other) const {
    return value == other.value && index == other.index;
  }
  T value;
  Index index;
};

// Covers whole vectors and every tail, at an odd address, with the result in each place.
template <class T>
void expect_kernel(MPI_Op op, MPI_Datatype handle, const std::function<T()>& draw,
                   const std::function<T(T, T)>& reference) {
  define_datatypes();
  const Datatype& type = Datatype::predefined(handle);
  ASSERT_EQ(type.size, sizeof(T)) << type.name;
  for (std::size_t trial = 0; trial < 140; ++trial) {
    const std::size_t count = trial / 2;
    const Kernel kernel = find_kernel(op, type.scalar, trial % 2 == 1 && has_wide_vectors());
    ASSERT_NE(kernel, nullptr) << type.name << " " << op;
    const std::size_t span = (count + 1) * sizeof(T);
    std::vector<std::byte> memory(1 + 3 * span);
    std::byte* const a = memory.data() + 1;
    std::byte* const out = a + count % 3 * span;
    std::vector<T> expected;
    for (std::size_t i = 0; i < count; ++i) {
      const T left = draw();
      const T right = draw();
      std::memcpy(a + i * sizeof(T), &left, sizeof(T));
      std::memcpy(a + span + i * sizeof(T), &right, sizeof(T));
      expected.push_back(reference(left, right));
    }
    expected.push_back(T{});  // nothing is written past the end
    kernel(a, a + span, out, count * sizeof(T));
    std::vector<T> actual(count + 1);
    std::memcpy(actual.data(), out, span);
    ASSERT_TRUE(actual == expected) << type.name << " " << op << " " << count;
  }
}

std::uint64_t random_bits() {
  static std::mt19937_64 generator(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable
  return generator();
}

// A third are zero, and the rest use every bit.
template <class T>
T any_integer() {
  if (random_bits() % 3 == 0) return 0;
  return static_cast<T>((__uint128_t{random_bits()} << 64) | random_bits());
}

// Sums and products of these are exact in every format.
template <class T>
T small_number() {
  return static_cast<T>(static_cast<int>(random_bits() % 15) - 7);
}

using Types = std::initializer_list<MPI_Datatype>;

template <class T>
void expect_logical(MPI_Datatype type) {
  expect_kernel<T>(MPI_LAND, type, any_integer<T>, std::logical_and<T>());
  expect_kernel<T>(MPI_LOR, type, any_integer<T>, std::logical_or<T>());
  expect_kernel<T>(MPI_LXOR, type, any_integer<T>, [](T a, T b) { return !a != !b; });
}

template <class T>
void expect_bitwise(MPI_Datatype type) {
  expect_kernel<T>(MPI_BAND, type, any_integer<T>, std::bit_and<T>());
  expect_kernel<T>(MPI_BOR, type, any_integer<T>, std::bit_or<T>());
  expect_kernel<T>(MPI_BXOR, type, any_integer<T>, std::bit_xor<T>());
}

template <class T, class Arithmetic>
void expect_numbers(MPI_Datatype type, T (*draw)()) {
  expect_kernel<T>(MPI_MAX, type, draw, [](T a, T b) { return std::max(a, b); });
  expect_kernel<T>(MPI_MIN, type, draw, [](T a, T b) { return std::min(a, b); });
  expect_kernel<T>(MPI_SUM, type, draw, std::plus<Arithmetic>());
  expect_kernel<T>(MPI_PROD, type, draw, std::multiplies<Arithmetic>());
}

template <class T>
void expect_integers(Types types) {
  for (const MPI_Datatype type : types) {
    expect_numbers<T, __uint128_t>(type, any_integer<T>);
    expect_logical<T>(type);
    expect_bitwise<T>(type);
  }
}

template <class T>
void expect_floats(Types reals, Types complexes) {
  for (const MPI_Datatype type : reals) expect_numbers<T, T>(type, small_number<T>);
  using Complex = std::complex<T>;
  const auto draw = [] { return Complex(small_number<T>(), small_number<T>()); };
  for (const MPI_Datatype type : complexes) {
    expect_kernel<Complex>(MPI_SUM, type, draw, std::plus<Complex>());
    expect_kernel<Complex>(MPI_PROD, type, draw, std::multiplies<Complex>());
  }
}

template <class T, class Index = int>
void expect_pairs(MPI_Datatype type) {
  using Pair = Located<T, Index>;
  const auto draw = [] { return Pair{small_number<T>(), small_number<Index>()}; };
  for (const int sign : {1, -1}) {
    expect_kernel<Pair>(sign == 1 ? MPI_MAXLOC : MPI_MINLOC, type, draw, [=](Pair a, Pair b) {
      if (a.value == b.value) return a.index < b.index ? a : b;
      return sign * a.value > sign * b.value ? a : b;
    });
  }
}

TEST(DatatypeKernels, Integers) {
  expect_integers<std::int8_t>({MPI_CHAR, MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1});
  expect_integers<std::int16_t>({MPI_SHORT, MPI_INT16_T, MPI_INTEGER2});
  expect_integers<std::int32_t>({MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4});
  expect_integers<std::int64_t>(
      {MPI_LONG, MPI_LONG_LONG_INT, MPI_INT64_T, MPI_INTEGER8, MPI_AINT, MPI_COUNT, MPI_OFFSET});
  expect_integers<__int128_t>({MPI_INTEGER16});
  expect_integers<std::uint8_t>({MPI_UNSIGNED_CHAR, MPI_UINT8_T});
  expect_integers<std::uint16_t>({MPI_UNSIGNED_SHORT, MPI_UINT16_T});
  expect_integers<std::uint32_t>({MPI_UNSIGNED, MPI_UINT32_T});
  expect_integers<std::uint64_t>({MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
  expect_logical<std::uint8_t>(MPI_C_BOOL);
  expect_logical<std::uint8_t>(MPI_CXX_BOOL);
  expect_logical<std::uint32_t>(MPI_LOGICAL);
  expect_bitwise<std::uint8_t>(MPI_BYTE);
}

TEST(DatatypeKernels, FloatingPoint) {
  expect_floats<float>({MPI_FLOAT, MPI_REAL, MPI_REAL4},
                       {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8});
  expect_floats<double>(
      {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8},
      {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16});
  expect_floats<long double>({MPI_LONG_DOUBLE},
                             {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
  expect_floats<Quad>({MPI_REAL16}, {MPI_COMPLEX32});
#ifdef __FLT16_MANT_DIG__
  expect_floats<_Float16>({MPI_REAL2}, {MPI_COMPLEX4});
#endif
}

// The NaN is at every place in a vector and in the tail, on each side.
template <class T>
void expect_nan_to_win(MPI_Op op, Format format, bool wide) {
  constexpr std::size_t kCount = 19;
  for (std::size_t place = 0; place < 2 * kCount; ++place) {
    std::vector<T> numbers(3 * kCount, T{1});
    numbers[place] = static_cast<T>(NAN);
    find_kernel(op, {Family::floating, format}, wide)(numbers.data(), &numbers[kCount],
                                                      &numbers[2 * kCount], kCount * sizeof(T));
    for (std::size_t i = 0; i < kCount; ++i) {
      ASSERT_EQ(std::isnan(static_cast<double>(numbers[2 * kCount + i])), i == place % kCount);
    }
  }
}

TEST(DatatypeKernels, NanIsTheExtreme) {
  for (const MPI_Op op : {MPI_MAX, MPI_MIN}) {
    for (const bool wide : {false, has_wide_vectors()}) {
      expect_nan_to_win<float>(op, Format::binary32, wide);
      expect_nan_to_win<double>(op, Format::binary64, wide);
      expect_nan_to_win<long double>(op, Format::long_double, wide);
      expect_nan_to_win<Quad>(op, Format::binary128, wide);
    }
  }
  for (const MPI_Op op : {MPI_MAXLOC, MPI_MINLOC}) {
    using Pairs = std::array<Located<double, int>, 4>;
    const Pairs left{{{NAN, 5}, {1, 2}, {NAN, 3}, {NAN, 8}}};
    Pairs right{{{1, 4}, {NAN, 6}, {NAN, 7}, {NAN, 1}}};
    find_kernel(op, {Family::pair, Format::binary64}, false)(&left, &right, &right, sizeof left);
    for (std::size_t i = 0; i < right.size(); ++i) {
      EXPECT_TRUE(std::isnan(right[i].value) && right[i].index == (std::array{5, 6, 3, 1}[i])) << i;
    }
  }
}

TEST(DatatypeKernels, Pairs) {
  expect_pairs<short>(MPI_SHORT_INT);
  expect_pairs<int>(MPI_2INT);
  expect_pairs<int>(MPI_2INTEGER);
  expect_pairs<long>(MPI_LONG_INT);
  expect_pairs<float>(MPI_FLOAT_INT);
  expect_pairs<double>(MPI_DOUBLE_INT);
  expect_pairs<long double>(MPI_LONG_DOUBLE_INT);
  expect_pairs<float, float>(MPI_2REAL);
  expect_pairs<double, double>(MPI_2DOUBLE_PRECISION);
}

}  // namespace
}  // namespace tern
