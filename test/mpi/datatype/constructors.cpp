// What each constructor selects, and what can be asked of the result.
#include <malloc.h>

#include <array>
#include <climits>
#include <string>

#include "mpi/datatype/types.hpp"

using namespace test;

namespace {

using Handles = std::vector<MPI_Datatype>;

void check_contents(MPI_Datatype type, int combiner, const Ints& integers, const Aints& addresses,
                    const Aints& large_counts, const Handles& types) {
  std::array<MPI_Count, 4> n{};
  int actual_combiner = 0;
  OK(MPI_Type_get_envelope_c(type, n.data(), &n[1], &n[2], &n[3], &actual_combiner));
  CHECK_EQ(actual_combiner, combiner);
  Ints actual_integers(n[0]);
  Aints actual_addresses(n[1]);
  Aints actual_counts(n[2]);
  Handles actual_types(n[3]);
  OK(MPI_Type_get_contents_c(type, n[0], n[1], n[2], n[3], actual_integers.data(),
                             actual_addresses.data(), actual_counts.data(), actual_types.data()));
  CHECK(actual_integers == integers && actual_addresses == addresses);
  CHECK(actual_counts == large_counts && actual_types == types);

  std::array<int, 3> small{};
  CHECK_CLASS(MPI_Type_get_envelope(type, small.data(), &small[1], &small[2], &actual_combiner),
              large_counts.empty() ? MPI_SUCCESS : MPI_ERR_TYPE);
  CHECK(!large_counts.empty() || (small[0] == n[0] && small[1] == n[1] && small[2] == n[3]));
}

// The same type from a constructor and from its large-count twin.
void check_twins(const Type& small, const Type& large, int combiner, const Ints& integers,
                 const Aints& addresses, const Ints& selected) {
  CHECK(selection(*small) == selected && selection(*large) == selected);
  const Handles types(combiner == MPI_COMBINER_STRUCT ? integers[0] : 1, MPI_INT);
  check_contents(*small, combiner, integers, addresses, {}, types);
  Aints counts(integers.begin(), integers.end());
  counts.insert(counts.end(), addresses.begin(), addresses.end());
  check_contents(*large, combiner, {}, {}, counts, types);
}

std::string name_of(MPI_Datatype type) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  OK(MPI_Type_get_name(type, name.data(), &length));
  return {name.data(), static_cast<std::size_t>(length)};
}

MPI_Count size_of(MPI_Datatype type) {
  MPI_Count bytes = 0;
  OK(MPI_Type_size_c(type, &bytes));
  return bytes;
}

}  // namespace

MPI_CASE(constructors, regular) {
  check_twins(Type(MPI_Type_contiguous, 3, MPI_INT), Type(MPI_Type_contiguous_c, 3, MPI_INT),
              MPI_COMBINER_CONTIGUOUS, {3}, {}, {0, 1, 2});
  check_twins(Type(MPI_Type_vector, 3, 2, -4, MPI_INT), Type(MPI_Type_vector_c, 3, 2, -4, MPI_INT),
              MPI_COMBINER_VECTOR, {3, 2, -4}, {}, {0, 1, -4, -3, -8, -7});
  check_twins(Type(MPI_Type_create_hvector, 2, 1, 20, MPI_INT),
              Type(MPI_Type_create_hvector_c, 2, 1, 20, MPI_INT), MPI_COMBINER_HVECTOR, {2, 1},
              {20}, {0, 5});
  check_twins(Type(MPI_Type_create_resized, MPI_INT, -4, 12),
              Type(MPI_Type_create_resized_c, MPI_INT, -4, 12), MPI_COMBINER_RESIZED, {}, {-4, 12},
              {0});
}

MPI_CASE(constructors, indexed) {
  const Ints lengths{2, 0, 1};
  const Aints long_lengths{2, 0, 1};
  const Ints places{5, 99, -1};
  const Aints long_places{5, 99, -1};
  const Aints bytes{20, 396, -4};
  const Handles types(3, MPI_INT);
  check_twins(Type(MPI_Type_indexed, 3, lengths.data(), places.data(), MPI_INT),
              Type(MPI_Type_indexed_c, 3, long_lengths.data(), long_places.data(), MPI_INT),
              MPI_COMBINER_INDEXED, {3, 2, 0, 1, 5, 99, -1}, {}, {5, 6, -1});
  check_twins(Type(MPI_Type_create_hindexed, 3, lengths.data(), bytes.data(), MPI_INT),
              Type(MPI_Type_create_hindexed_c, 3, long_lengths.data(), bytes.data(), MPI_INT),
              MPI_COMBINER_HINDEXED, {3, 2, 0, 1}, bytes, {5, 6, -1});
  check_twins(Type(MPI_Type_create_indexed_block, 3, 1, places.data(), MPI_INT),
              Type(MPI_Type_create_indexed_block_c, 3, 1, long_places.data(), MPI_INT),
              MPI_COMBINER_INDEXED_BLOCK, {3, 1, 5, 99, -1}, {}, places);
  check_twins(Type(MPI_Type_create_hindexed_block, 3, 1, bytes.data(), MPI_INT),
              Type(MPI_Type_create_hindexed_block_c, 3, 1, bytes.data(), MPI_INT),
              MPI_COMBINER_HINDEXED_BLOCK, {3, 1}, bytes, places);
  check_twins(structure(lengths, bytes, types),
              Type(MPI_Type_create_struct_c, 3, long_lengths.data(), bytes.data(), types.data()),
              MPI_COMBINER_STRUCT, {3, 2, 0, 1}, bytes, {5, 6, -1});
  CHECK(bounds(*structure(lengths, bytes, types)) == Aints({-4, 32}));
}

MPI_CASE(constructors, subarray) {
  const Ints shape{4, 5, 2, 2, 1, 3};  // sizes, subsizes, starts
  const Aints long_shape(shape.begin(), shape.end());
  const Type rows(MPI_Type_create_subarray, 2, shape.data(), &shape[2], &shape[4], MPI_ORDER_C,
                  MPI_INT);
  CHECK(selection(*rows, 2) == Ints({8, 9, 13, 14, 28, 29, 33, 34}));
  CHECK(bounds(*rows) == Aints({0, 80}));
  check_contents(*rows, MPI_COMBINER_SUBARRAY, {2, 4, 5, 2, 2, 1, 3, MPI_ORDER_C}, {}, {},
                 {MPI_INT});
  const Type columns(MPI_Type_create_subarray_c, 2, long_shape.data(), &long_shape[2],
                     &long_shape[4], MPI_ORDER_FORTRAN, MPI_INT);
  CHECK(selection(*columns) == Ints({13, 14, 17, 18}));
  check_contents(*columns, MPI_COMBINER_SUBARRAY, {2, MPI_ORDER_FORTRAN}, {}, long_shape,
                 {MPI_INT});
}

MPI_CASE(constructors, darray) {
  // The last of the four processes in the first dimension gets nothing.
  const Aints sizes{5, 2, 11};
  const Ints small_sizes{5, 2, 11};
  const Ints kinds{MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_CYCLIC};
  const Ints arguments{MPI_DISTRIBUTE_DFLT_DARG, 0, 2};
  const Ints grid{4, 1, 3};
  for (int process = 0; process < 12; ++process) {
    Ints by_rows;
    Ints by_columns;
    for (int i = 0; i < 110; ++i) {
      if (i / 22 / 2 * 3 + i % 11 / 2 % 3 == process) by_rows.push_back(i);
      if (i % 5 / 2 * 3 + i / 10 / 2 % 3 == process) by_columns.push_back(i);
    }
    const Type rows(MPI_Type_create_darray, 12, process, 3, small_sizes.data(), kinds.data(),
                    arguments.data(), grid.data(), MPI_ORDER_C, MPI_INT);
    const Type columns(MPI_Type_create_darray_c, 12, process, 3, sizes.data(), kinds.data(),
                       arguments.data(), grid.data(), MPI_ORDER_FORTRAN, MPI_INT);
    CHECK(selection(*rows) == by_rows && selection(*columns) == by_columns);
    CHECK(bounds(*rows) == Aints({0, 440}));
    check_contents(*columns, MPI_COMBINER_DARRAY,
                   {12, process, 3, kinds[0], kinds[1], kinds[2], arguments[0], 0, 2, 4, 1, 3,
                    MPI_ORDER_FORTRAN},
                   {}, sizes, {MPI_INT});
  }
}

MPI_CASE(constructors, bounds) {
  CHECK(bounds(*structure({1, 1}, {0, 8}, {MPI_DOUBLE, MPI_CHAR})) == Aints({0, 16}));
  CHECK(bounds(MPI_LONG_DOUBLE_INT) == Aints({0, 32}) && size_of(MPI_SHORT_INT) == 6);
  CHECK(bounds(*Type(MPI_Type_contiguous, 0, MPI_INT)) == Aints({0, 0}));

  // With no data, a bound that is not set is 0.
  CHECK(bounds(*structure({1}, {6}, {MPI_UB})) == Aints({0, 6}));
  CHECK(bounds(*structure({1}, {-6}, {MPI_LB})) == Aints({-6, 6}));

  const Type backwards(MPI_Type_create_resized, MPI_INT, 8, -12);
  const Type three(MPI_Type_contiguous, 3, *backwards);
  CHECK(bounds(*three) == Aints({-16, 12}) && selection(*three) == Ints({0, -3, -6}));
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  OK(MPI_Type_get_true_extent_x(*three, &lower, &extent));
  CHECK(lower == -24 && extent == 28);

  const Type marked = structure({1, 1, 1}, {-4, 0, 8}, {MPI_LB, MPI_INT, MPI_UB});
  const Type pair(MPI_Type_hvector, 2, 2, 100, *marked);
  CHECK(selection(*pair) == Ints({0, 3, 25, 28}));
  OK(MPI_Type_lb(*pair, &lower));
  CHECK_EQ(lower, -4);
  OK(MPI_Type_ub(*pair, &extent));
  CHECK_EQ(extent, 120);
  OK(MPI_Type_extent(*pair, &extent));
  CHECK_EQ(extent, 124);

  const Type huge(MPI_Type_vector_c, MPI_Count{1} << 40, 3, 5, MPI_INT);
  int small_size = 0;
  OK(MPI_Type_size(*huge, &small_size));
  CHECK(small_size == MPI_UNDEFINED && size_of(*huge) == MPI_Count{12} << 40);
}

MPI_CASE(constructors, old_types_outlive_their_handles) {
  MPI_Datatype inner = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(2, 1, 3, MPI_INT, &inner));
  const Type outer(MPI_Type_dup, inner);
  OK(MPI_Type_free(&inner));
  OK(MPI_Type_get_contents(*outer, 0, 0, 1, nullptr, nullptr, &inner));
  check_contents(inner, MPI_COMBINER_VECTOR, {2, 1, 3}, {}, {}, {MPI_INT});
  OK(MPI_Type_free(&inner));
  CHECK(selection(*outer, 2) == Ints({0, 3, 4, 7}));
}

MPI_CASE(constructors, names) {
  CHECK(name_of(MPI_DOUBLE_INT) == "MPI_DOUBLE_INT");
  CHECK(name_of(MPI_C_FLOAT_COMPLEX) == "MPI_C_COMPLEX");
  CHECK(name_of(MPI_DATATYPE_NULL) == "MPI_DATATYPE_NULL");
  const Type copy(MPI_Type_dup, MPI_INT);
  CHECK(name_of(*copy).empty());
  OK(MPI_Type_set_name(*copy, " halo  "));
  CHECK(name_of(*copy) == " halo");
  OK(MPI_Type_set_name(*copy, std::string(500, 'x').c_str()));
  CHECK_EQ(name_of(*copy).size(), MPI_MAX_OBJECT_NAME - 1);
}

MPI_CASE(constructors, types_by_description) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Datatype again = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type));
  OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again));
  CHECK(type == again && size_of(type) == 8);
  check_contents(type, MPI_COMBINER_F90_REAL, {7, MPI_UNDEFINED}, {}, {}, {});
  CHECK_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
  const double half = 0.5;
  double sum = 2;
  OK(MPI_Reduce_local(&half, &sum, 1, again, MPI_SUM));
  CHECK(sum == 2.5);
  OK(MPI_Type_create_f90_complex(6, 37, &type));
  CHECK_EQ(size_of(type), 8);
  OK(MPI_Type_create_f90_integer(10, &type));
  CHECK_EQ(size_of(type), 8);
  CHECK_CLASS(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG);

  OK(MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type));
  CHECK_EQ(type, MPI_COMPLEX16);
  CHECK_CLASS(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG);
  OK(MPI_Type_get_value_index(MPI_FLOAT, MPI_INT, &type));
  CHECK_EQ(type, MPI_FLOAT_INT);
  OK(MPI_Type_get_value_index(MPI_INT, MPI_BYTE, &type));
  CHECK_EQ(type, MPI_DATATYPE_NULL);
}

MPI_CASE(constructors, bad_arguments) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CHECK_CLASS(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
  CHECK_CLASS(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
  CHECK_CLASS(MPI_Type_contiguous_c(LONG_MAX, MPI_INT, &type), MPI_ERR_VALUE_TOO_LARGE);
  CHECK_CLASS(MPI_Type_create_hvector(3, 1, LONG_MAX, MPI_INT, &type), MPI_ERR_VALUE_TOO_LARGE);
  const int one = 1;
  const int two = 2;
  const int nine = 9;
  const int block = MPI_DISTRIBUTE_BLOCK;
  CHECK_CLASS(MPI_Type_create_subarray(1, &two, &two, &one, MPI_ORDER_C, MPI_INT, &type),
              MPI_ERR_ARG);
  CHECK_CLASS(MPI_Type_create_subarray(1, &two, &one, &one, 0, MPI_INT, &type), MPI_ERR_ARG);
  CHECK_CLASS(
      MPI_Type_create_darray(2, 0, 1, &nine, &block, &two, &two, MPI_ORDER_C, MPI_INT, &type),
      MPI_ERR_ARG);
  CHECK_CLASS(
      MPI_Type_create_darray(3, 0, 1, &two, &block, &two, &two, MPI_ORDER_C, MPI_INT, &type),
      MPI_ERR_ARG);
  CHECK_EQ(type, MPI_DATATYPE_NULL);
  CHECK_CLASS(MPI_Type_get_contents(MPI_INT, 0, 0, 0, nullptr, nullptr, nullptr), MPI_ERR_TYPE);
  const Type pair(MPI_Type_contiguous, 2, MPI_INT);
  CHECK_CLASS(MPI_Type_get_contents(*pair, 0, 0, 1, nullptr, nullptr, &type), MPI_ERR_ARG);
}

MPI_CASE(cycles, memory_stays_flat) {
  const auto cycle = [](int times) {
    for (int i = 0; i < times; ++i) {
      const Type column(MPI_Type_vector, 100, 1, 3, MPI_INT);
      const Type columns(MPI_Type_create_hvector, 2, 1, 4, *column);
    }
    return mallinfo2().uordblks;
  };
  const std::size_t before = cycle(100);
  CHECK(cycle(1000000) < before + 65536);
}
