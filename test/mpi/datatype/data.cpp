// Packing, external32, element counts and local reductions.
#include <sys/mman.h>

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "mpi/datatype/types.hpp"

using namespace test;

namespace {

using Bytes = std::vector<unsigned char>;

template <class T>
void check_external(T value, MPI_Datatype type, Bytes expected, std::size_t length = 0) {
  if (length != 0) expected.resize(length);
  MPI_Aint bytes = 0;
  OK(MPI_Pack_external_size("external32", 1, type, &bytes));
  Bytes packed(bytes);
  MPI_Aint position = 0;
  OK(MPI_Pack_external("external32", &value, 1, type, packed.data(), bytes, &position));
  CHECK(packed == expected && position == bytes);
  T restored{};
  position = 0;
  OK(MPI_Unpack_external("external32", packed.data(), bytes, &position, &restored, 1, type));
  CHECK(restored == value && position == bytes);
}

struct Located {
  bool operator==(const Located&) const = default;
  double value;
  int index;
};

template <class Length>
void subtract(void* in, void* inout, Length* length, MPI_Datatype* type) {
  CHECK_EQ(*type, MPI_INT);
  for (Length i = 0; i < *length; ++i) static_cast<int*>(inout)[i] -= static_cast<int*>(in)[i];
}

}  // namespace

MPI_CASE(data, pack_appends_and_checks_room) {
  const Ints numbers = counting(6);
  const Type even(MPI_Type_vector, 3, 1, 2, MPI_INT);
  Ints packed(4);
  MPI_Count position = 0;
  OK(MPI_Pack_c(&numbers[5], 1, MPI_INT, packed.data(), 16, &position, MPI_COMM_SELF));
  OK(MPI_Pack_c(numbers.data(), 1, *even, packed.data(), 16, &position, MPI_COMM_SELF));
  CHECK(packed == Ints({5, 0, 2, 4}));
  CHECK_CLASS(MPI_Pack_c(numbers.data(), 1, MPI_INT, packed.data(), 16, &position, MPI_COMM_SELF),
              MPI_ERR_TRUNCATE);
  CHECK_EQ(position, 16);

  Ints unpacked(5, -1);
  int at = 8;
  CHECK_CLASS(MPI_Unpack(packed.data(), 16, &at, unpacked.data(), 1, *even, MPI_COMM_SELF),
              MPI_ERR_TRUNCATE);
  at = 0;
  OK(MPI_Unpack(packed.data(), 16, &at, unpacked.data(), 1, *even, MPI_COMM_SELF));
  CHECK(unpacked == Ints({5, -1, 0, -1, 2}) && at == 12);
}

MPI_CASE(data, absolute_addresses) {
  const Ints numbers = counting(4);
  Aints addresses(2);
  OK(MPI_Get_address(&numbers[3], addresses.data()));
  OK(MPI_Address(&numbers[1], &addresses[1]));
  CHECK_EQ(MPI_Aint_diff(addresses[0], addresses[1]), 8);
  CHECK_EQ(MPI_Aint_add(addresses[0], -8), addresses[1]);
  const Type both = structure({1, 1}, addresses, {MPI_INT, MPI_INT});
  Ints packed(2);
  int position = 0;
  OK(MPI_Pack(MPI_BOTTOM, 1, *both, packed.data(), 8, &position, MPI_COMM_SELF));
  CHECK(packed == Ints({3, 1}));
}

MPI_CASE(data, external32) {
  check_external(short{0x0102}, MPI_SHORT, {1, 2});
  check_external(-2L, MPI_LONG, {0xff, 0xff, 0xff, 0xfe});
  check_external(0x80000001UL, MPI_UNSIGNED_LONG, {0x80, 0, 0, 1});
  check_external(1LL << 56, MPI_LONG_LONG, {1}, 8);
  check_external(wchar_t{0xfffd}, MPI_WCHAR, {0xff, 0xfd});
  check_external(true, MPI_C_BOOL, {1});
  check_external(-1.5, MPI_DOUBLE, {0xbf, 0xf8}, 8);
  check_external(1.5L + 0x1p-56L, MPI_LONG_DOUBLE, {0x3f, 0xff, 0x80, 0, 0, 0, 0, 0, 1}, 16);
  check_external(std::array{1.0F, 2.0F}, MPI_C_FLOAT_COMPLEX, {0x3f, 0x80, 0, 0, 0x40}, 8);
  check_external(Located{2, 7}, MPI_DOUBLE_INT, {0x40, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7});
  MPI_Aint bytes = 0;
  CHECK_CLASS(MPI_Pack_external_size("native", 1, MPI_INT, &bytes), MPI_ERR_UNSUPPORTED_DATAREP);
}

template <class T>
static void check_external_array(MPI_Datatype type) {
  constexpr int kCount = 2501;
  std::vector<T> values(std::size_t{2} * kCount);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(i * 0x0123456789abcdU);
  for (const int stride : {1, 2}) {
    const Type layout(MPI_Type_vector, kCount, 1, stride, type);
    Bytes packed(kCount * sizeof(T));
    const auto bytes = static_cast<MPI_Aint>(packed.size());
    std::vector<T> restored(values.size());
    MPI_Aint position = 0;
    OK(MPI_Pack_external("external32", values.data(), 1, *layout, packed.data(), bytes, &position));
    position = 0;
    OK(MPI_Unpack_external("external32", packed.data(), bytes, &position, restored.data(), 1,
                           *layout));
    for (std::size_t i = 0; i < kCount; ++i) {
      std::uint64_t number = 0;
      for (std::size_t at = 0; at < sizeof(T); ++at)
        number = number << 8 | packed[i * sizeof(T) + at];
      CHECK(number == values[i * stride] && restored[i * stride] == number);
    }
  }
}

MPI_CASE(data, external32_arrays) {
  check_external_array<std::uint8_t>(MPI_UINT8_T);
  check_external_array<std::uint16_t>(MPI_UINT16_T);
  check_external_array<std::uint32_t>(MPI_UINT32_T);
  check_external_array<std::uint64_t>(MPI_UINT64_T);
}

// The buffers end with the last index, and the padding may hold the user's data.
template <class Value>
static void check_padded_pair(MPI_Datatype type) {
  struct Pair {
    Value value;
    int index;
  };
  constexpr int kCount = 37;
  const auto lay_out = [](unsigned char padding, auto pair_at) {
    Bytes bytes((kCount - 1) * sizeof(Pair) + offsetof(Pair, index) + sizeof(int), padding);
    for (int i = 0; i < kCount; ++i) {
      const Pair pair = pair_at(i);
      std::memcpy(&bytes[i * sizeof(Pair)], &pair.value, sizeof(Value));
      std::memcpy(&bytes[i * sizeof(Pair) + offsetof(Pair, index)], &pair.index, sizeof(int));
    }
    return bytes;
  };
  const auto offer = [](int i) { return Pair{static_cast<Value>(i % 3), i}; };
  const Bytes offered = lay_out(1, offer);
  Bytes best = lay_out(2, [](int) { return Pair{1, 20}; });
  OK(MPI_Reduce_local(offered.data(), best.data(), kCount, type, MPI_MINLOC));
  CHECK(best == lay_out(2, [&](int i) {
          return i % 3 == 0 || (i % 3 == 1 && i < 20) ? offer(i) : Pair{1, 20};
        }));
}

MPI_CASE(data, padded_pairs_keep_their_padding) {
  check_padded_pair<short>(MPI_SHORT_INT);
  check_padded_pair<long>(MPI_LONG_INT);
  check_padded_pair<double>(MPI_DOUBLE_INT);
}

MPI_CASE(data, counts_in_a_status) {
  const Type record = structure({2, 1}, {0, 8}, {MPI_SHORT, MPI_DOUBLE_INT});
  MPI_Status status{};
  MPI_Count count = 0;
  OK(MPI_Status_set_elements(&status, *record, 7));
  OK(MPI_Get_count_c(&status, MPI_BYTE, &count));
  CHECK_EQ(count, 16 + 12);
  OK(MPI_Get_count_c(&status, *record, &count));
  CHECK_EQ(count, MPI_UNDEFINED);
  OK(MPI_Get_elements_c(&status, *record, &count));
  CHECK_EQ(count, 7);
  OK(MPI_Get_elements_x(&status, MPI_DOUBLE, &count));
  CHECK_EQ(count, MPI_UNDEFINED);

  OK(MPI_Status_set_elements_x(&status, *record, MPI_Count{1} << 40));
  OK(MPI_Get_count_c(&status, *record, &count));
  CHECK_EQ(count, MPI_Count{1} << 38);
  int small = 0;
  OK(MPI_Get_elements(&status, *record, &small));
  CHECK_EQ(small, MPI_UNDEFINED);

  OK(MPI_Status_set_elements(&status, MPI_INT, 0));
  OK(MPI_Get_count(&status, *Type(MPI_Type_contiguous, 0, MPI_INT), &small));
  CHECK_EQ(small, 0);
}

MPI_CASE(data, predefined_operations_on_scattered_types) {
  constexpr int kCount = 3000;
  const Ints in = counting(std::size_t{2} * kCount);
  Ints inout(in.size(), 7);
  OK(MPI_Reduce_local(in.data(), inout.data(), 1, *Type(MPI_Type_vector, kCount, 1, 2, MPI_INT),
                      MPI_SUM));
  for (const int i : in) CHECK_EQ(inout[i], i % 2 == 0 ? i + 7 : 7);

  std::vector<Located> offered(kCount);
  for (int i = 0; i < kCount; ++i) offered[i] = {static_cast<double>(i % 3), i};
  std::vector<Located> best(kCount, {1, 1000});
  OK(MPI_Reduce_local(offered.data(), best.data(), kCount, MPI_DOUBLE_INT, MPI_MAXLOC));
  for (int i = 0; i < kCount; ++i) {
    const bool wins = i % 3 == 2 || (i % 3 == 1 && i < 1000);
    CHECK(best[i] == (wins ? offered[i] : Located{1, 1000}));
  }
}

// The extremes of the index show a wrong width or sign.
template <class Value, class Index>
static void check_unnamed_pair(MPI_Datatype value, MPI_Datatype index) {
  struct Pair {
    Value value;
    Index index;
    bool operator==(const Pair&) const = default;
  };
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Type_get_value_index(value, index, &type));
  constexpr Index kLow = std::numeric_limits<Index>::min();
  constexpr Index kHigh = std::numeric_limits<Index>::max();
  const std::vector<Pair> offered{{1, kHigh}, {2, kHigh}, {2, kLow}, {3, 1}};
  std::vector<Pair> best{{2, 1}, {2, 1}, {2, 1}, {2, 7}};
  OK(MPI_Reduce_local(offered.data(), best.data(), 4, type, MPI_MINLOC));
  CHECK(best == (std::vector<Pair>{{1, kHigh}, {2, 1}, {2, kLow}, {2, 7}}));

  std::array<int, 4> envelope{};
  OK(MPI_Type_get_envelope(type, &envelope[0], &envelope[1], &envelope[2], &envelope[3]));
  CHECK(envelope == (std::array{0, 0, 2, MPI_COMBINER_VALUE_INDEX}));
  std::array<MPI_Datatype, 2> parts{};
  OK(MPI_Type_get_contents(type, 0, 0, 2, nullptr, nullptr, parts.data()));
  CHECK(parts == (std::array{value, index}));
  MPI_Datatype again = MPI_DATATYPE_NULL;
  OK(MPI_Type_get_value_index(value, index, &again));
  CHECK_EQ(again, type);
  CHECK_CLASS(MPI_Type_free(&again), MPI_ERR_TYPE);
}

MPI_CASE(data, unnamed_pairs) {
  check_unnamed_pair<double, std::uint64_t>(MPI_DOUBLE, MPI_UINT64_T);
  check_unnamed_pair<double, std::int64_t>(MPI_DOUBLE, MPI_COUNT);
  check_unnamed_pair<long double, std::int8_t>(MPI_LONG_DOUBLE, MPI_INT8_T);
  check_unnamed_pair<std::uint8_t, std::int16_t>(MPI_UNSIGNED_CHAR, MPI_SHORT);
  check_unnamed_pair<std::int64_t, std::uint16_t>(MPI_INTEGER8, MPI_UINT16_T);
  check_unnamed_pair<short, std::uint8_t>(MPI_SHORT, MPI_UINT8_T);
  check_unnamed_pair<float, unsigned>(MPI_FLOAT, MPI_UNSIGNED);
  MPI_Datatype kind = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_f90_real(15, MPI_UNDEFINED, &kind));
  check_unnamed_pair<double, int>(kind, MPI_INTEGER);

  const Type derived(MPI_Type_contiguous, 1, MPI_INT);
  for (const auto& [value, index] : {std::pair{MPI_C_COMPLEX, MPI_INT},
                                     {MPI_INT, MPI_FLOAT},
                                     {MPI_2INT, MPI_INT},
                                     {*derived, MPI_INT},
                                     {MPI_INT, *derived},
                                     {MPI_LB, MPI_INT}}) {
    OK(MPI_Type_get_value_index(value, index, &kind));
    CHECK_EQ(kind, MPI_DATATYPE_NULL);
  }
}

MPI_CASE(data, undefined_operations) {
  const Ints in(8);
  Ints inout(8);
  const Type mixed = structure({1, 1}, {0, 4}, {MPI_INT, MPI_FLOAT});
  const std::vector<std::pair<MPI_Datatype, MPI_Op>> refused{
      {MPI_FLOAT, MPI_BAND},  {MPI_DOUBLE, MPI_LOR}, {MPI_C_FLOAT_COMPLEX, MPI_MAX},
      {MPI_BYTE, MPI_SUM},    {MPI_C_BOOL, MPI_BOR}, {MPI_INT, MPI_MAXLOC},
      {MPI_2INT, MPI_SUM},    {MPI_PACKED, MPI_BOR}, {MPI_INT, MPI_REPLACE},
      {MPI_INT, MPI_OP_NULL}, {*mixed, MPI_SUM}};
  for (const auto& [type, op] : refused) {
    CHECK_CLASS(MPI_Reduce_local(in.data(), inout.data(), 1, type, op), MPI_ERR_OP);
  }
  CHECK_CLASS(MPI_Reduce_local(MPI_IN_PLACE, inout.data(), 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Reduce_local(inout.data(), inout.data(), 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
  MPI_Op sum = MPI_SUM;
  CHECK_CLASS(MPI_Op_free(&sum), MPI_ERR_OP);
}

MPI_CASE(data, user_operations) {
  std::array<MPI_Op, 2> ops{};
  OK(MPI_Op_create(subtract<int>, 0, ops.data()));
  OK(MPI_Op_create_c(subtract<MPI_Count>, 1, &ops[1]));
  for (const int commutes : {0, 1}) {
    int flag = -1;
    OK(MPI_Op_commutative(ops.at(commutes), &flag));
    CHECK_EQ(flag, commutes);
    Ints inout(3, 10);
    OK(MPI_Reduce_local(counting(3).data(), inout.data(), 3, MPI_INT, ops.at(commutes)));
    CHECK(inout == Ints({10, 9, 8}));
    OK(MPI_Op_free(&ops.at(commutes)));
    CHECK_EQ(ops.at(commutes), MPI_OP_NULL);
  }
}

MPI_CASE(data, a_large_count_reaches_an_int_function_in_pieces) {
  constexpr MPI_Count kCount = MPI_Count{INT_MAX} + 5;
  void* const untouched =
      mmap(nullptr, kCount + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(untouched != MAP_FAILED);
  static char* next = nullptr;
  next = static_cast<char*>(untouched);
  MPI_Op op = MPI_OP_NULL;
  OK(MPI_Op_create(
      [](void* in, void* inout, int* length, MPI_Datatype* /*type*/) {
        CHECK(in == next && inout == next + 1 && *length > 0);
        next += *length;
      },
      1, &op));
  OK(MPI_Reduce_local_c(next, next + 1, kCount, MPI_CHAR, op));
  CHECK_EQ(next - static_cast<char*>(untouched), kCount);
  OK(MPI_Op_free(&op));
  munmap(untouched, kCount + 1);
}
