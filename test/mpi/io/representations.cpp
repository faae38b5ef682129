// external32, and representations of the user's own.
#include <cstddef>
#include <cstring>

#include "support.hpp"

namespace test {
namespace {

// Each int is three bytes in the file, the lowest first. A negative one cannot be written.
int to_three_bytes(void* buffer, MPI_Datatype /*type*/, int count, void* file_data,
                   MPI_Offset position, void* /*state*/) {
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const int value = static_cast<int*>(buffer)[position + i];
    if (value < 0) return MPI_ERR_ARG;
    std::memcpy(static_cast<char*>(file_data) + 3 * i, &value, 3);
  }
  return MPI_SUCCESS;
}

int from_three_bytes(void* buffer, MPI_Datatype /*type*/, int count, void* file_data,
                     MPI_Offset position, void* /*state*/) {
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    int& value = static_cast<int*>(buffer)[position + i];
    value = 0;
    std::memcpy(&value, static_cast<char*>(file_data) + 3 * i, 3);
  }
  return MPI_SUCCESS;
}

int extent_in_state(MPI_Datatype /*type*/, MPI_Aint* extent, void* state) {
  *extent = *static_cast<int*>(state);
  return MPI_SUCCESS;
}

MPI_Aint extent_in(MPI_File file, MPI_Datatype type) {
  MPI_Aint extent = -1;
  OK(MPI_File_get_type_extent(file, type, &extent));
  OK(MPI_Type_free(&type));
  return extent;
}

}  // namespace

MPI_CASE(representations, external32_is_big_endian_and_narrows_longs) {
  const Folder folder;
  MPI_File file = folder.open(kCreate, {"cb_buffer_size", "257"});
  take_turns(file, 1, MPI_LONG, 4, "external32");
  std::vector<long> values(300, -2 - rank);
  MPI_Status status;
  OK(MPI_File_write_all(file, values.data(), 300, MPI_LONG, &status));
  CHECK_EQ(count_of(status, MPI_LONG), 300);
  std::string expected;
  for (int i = 0; i < 300 * size; ++i) expected += {'\xff', '\xff', '\xff', char(-2 - i % size)};
  CHECK(folder.bytes() == expected);

  // The file now ends inside rank 0's last number.
  OK(MPI_File_set_size(file, 4L * 299 * size + 2));
  std::vector<long> got(300, 5);
  OK(MPI_File_read_at_all(file, 0, got.data(), 300, MPI_LONG, &status));
  values.back() = 5;
  CHECK(got == values && count_of(status, MPI_LONG) == 299);
  OK(MPI_File_close(&file));
}

MPI_CASE(representations, external32_packs_structures_tightly) {
  const Folder folder;
  MPI_File file = folder.open();
  OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
  struct Pair {
    short value;
    int index;
    bool operator==(const Pair&) const = default;
  };
  // Longer than a window, which ends inside a number.
  const std::vector<Pair> pairs(50000, {0x4142, 0x43444546});
  OK(MPI_File_write_ordered(file, pairs.data(), 50000, MPI_SHORT_INT, MPI_STATUS_IGNORE));
  const std::string content = folder.bytes();
  CHECK(content.size() == 300000UL * size && content.ends_with("ABCDEFABCDEF"));
  std::vector<Pair> got(50000);
  OK(MPI_File_read(file, got.data(), 50000, MPI_SHORT_INT, MPI_STATUS_IGNORE));
  CHECK(got == pairs);
  OK(MPI_File_close(&file));
}

MPI_CASE(representations, displacements_scale_unless_they_are_in_bytes) {
  const Folder folder;
  MPI_File file = folder.open();
  OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int lengths[] = {1, 2};
  const int places[] = {0, 5};
  const MPI_Aint bytes[] = {0, 41};
  const MPI_Count large[] = {0, 5};
  OK(MPI_Type_vector(3, 2, 5, MPI_LONG, &type));
  CHECK_EQ(extent_in(file, type), 48);
  OK(MPI_Type_create_hvector_c(3, 2, 40, MPI_LONG, &type));
  CHECK_EQ(extent_in(file, type), 88);
  OK(MPI_Type_indexed(2, lengths, places, MPI_LONG, &type));
  CHECK_EQ(extent_in(file, type), 28);
  OK(MPI_Type_create_indexed_block_c(2, 3, large, MPI_LONG, &type));
  CHECK_EQ(extent_in(file, type), 32);
  const MPI_Datatype members[] = {MPI_DOUBLE, MPI_LONG};
  OK(MPI_Type_create_struct(2, lengths, bytes, members, &type));
  CHECK_EQ(extent_in(file, type), 49);
  const int sizes[] = {4, 7};
  OK(MPI_Type_create_subarray(2, sizes, lengths, places, MPI_ORDER_C, MPI_LONG, &type));
  CHECK_EQ(extent_in(file, type), 112);
  const int ways[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC};
  OK(MPI_Type_create_darray(2, 1, 2, sizes, ways, lengths, lengths, MPI_ORDER_C, MPI_LONG, &type));
  CHECK_EQ(extent_in(file, type), 112);
  OK(MPI_File_close(&file));
}

MPI_CASE(representations, the_users_functions_convert) {
  static int three = 3;
  OK(MPI_Register_datarep("int24", from_three_bytes, to_three_bytes, extent_in_state, &three));
  CHECK_CLASS(MPI_Register_datarep("int24", nullptr, nullptr, extent_in_state, &three),
              MPI_ERR_DUP_DATAREP);
  const Folder folder;
  MPI_File file = folder.open(kCreate, {"cb_buffer_size", "1000"});
  take_turns(file, 2, MPI_INT, 3, "int24");
  Ints values = counting(2000, rank << 16);
  OK(MPI_File_write_all(file, values.data(), 2000, MPI_INT, MPI_STATUS_IGNORE));
  const std::string content = folder.bytes();
  CHECK_EQ(content.size(), 6000 * size);
  CHECK(content.substr(6UL * rank, 6) == (std::string{0, 0, char(rank), 1, 0, char(rank)}));
  Ints got(2000);
  OK(MPI_File_read_at_all(file, 0, got.data(), 2000, MPI_INT, MPI_STATUS_IGNORE));
  CHECK(got == values);

  if (rank == 0) values[1000] = -1;
  CHECK_CLASS(MPI_File_write_all(file, values.data(), 2000, MPI_INT, MPI_STATUS_IGNORE),
              rank == 0 ? MPI_ERR_CONVERSION : MPI_SUCCESS);
  OK(MPI_File_close(&file));
}

MPI_CASE(representations, no_function_means_no_conversion) {
  static int four = 4;
  OK(MPI_Register_datarep_c("plain", MPI_CONVERSION_FN_NULL_C, MPI_CONVERSION_FN_NULL_C,
                            extent_in_state, &four));
  const Folder folder;
  MPI_File file = folder.open();
  take_turns(file, 1, MPI_INT, 4, "plain");
  OK(MPI_File_write(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
  CHECK(folder.ints() == counting(size));
  const double wide = 0;
  CHECK_CLASS(MPI_File_write(file, &wide, 1, MPI_DOUBLE, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
  OK(MPI_File_close(&file));
}

}  // namespace test
