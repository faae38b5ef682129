// Random views, read and written in every manner and compared with a model of the file.
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "support.hpp"

namespace test {
namespace {

constexpr int kUntouched = -7;

enum class Manner { alone, collective, nonblocking, split, kCount };

// Every rank draws the same numbers.
class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}
  int below(int limit) { return static_cast<int>(engine_() % limit); }

 private:
  std::minstd_rand engine_;
};

struct Pattern {
  MPI_Datatype filetype;
  Ints places;  // of one tile's ints
  int extent;
};

// Deals runs of ints to the ranks, and to nobody if there are holes: regularly, or at random.
Pattern deal(Dice& dice) {
  const int owners = size + dice.below(2);
  const int longest = std::vector{1, 3, 40, 3000}[dice.below(4)];
  const bool regular = dice.below(2) == 0;
  const int runs = regular ? owners * (1 + dice.below(12)) : 1 + dice.below(longest > 40 ? 9 : 90);
  Pattern pattern{MPI_DATATYPE_NULL, {}, 0};
  Ints lengths;
  Ints starts;
  for (int run = 0; run < runs; ++run) {
    const int length = regular ? longest : 1 + dice.below(longest);
    if ((regular ? run % owners : dice.below(owners)) == rank) {
      lengths.push_back(length);
      starts.push_back(pattern.extent);
      for (int i = 0; i < length; ++i) pattern.places.push_back(pattern.extent + i);
    }
    pattern.extent += length;
  }
  OK(MPI_Type_indexed(static_cast<int>(lengths.size()), lengths.data(), starts.data(), MPI_INT,
                      &pattern.filetype));
  pattern.filetype = resized(pattern.filetype, pattern.extent * MPI_Aint{sizeof(int)});
  return pattern;
}

MPI_Status write(Manner manner, MPI_File file, int offset, const int* data, int count,
                 MPI_Datatype type) {
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  if (manner == Manner::alone) OK(MPI_File_write_at(file, offset, data, count, type, &status));
  if (manner == Manner::collective) {
    OK(MPI_File_write_at_all(file, offset, data, count, type, &status));
  } else if (manner == Manner::nonblocking) {
    OK(MPI_File_iwrite_at_all(file, offset, data, count, type, &request));
    OK(MPI_Wait(&request, &status));
  } else if (manner == Manner::split) {
    OK(MPI_File_seek(file, offset, MPI_SEEK_SET));
    OK(MPI_File_write_all_begin(file, data, count, type));
    OK(MPI_File_write_all_end(file, data, &status));
  }
  return status;
}

MPI_Status read(Manner manner, MPI_File file, int offset, int* data, int count, MPI_Datatype type) {
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_File_seek(file, offset, MPI_SEEK_SET));
  if (manner == Manner::alone) OK(MPI_File_read(file, data, count, type, &status));
  if (manner == Manner::collective) {
    OK(MPI_File_read_all(file, data, count, type, &status));
  } else if (manner == Manner::nonblocking) {
    OK(MPI_File_iread_all(file, data, count, type, &request));
    OK(MPI_Wait(&request, &status));
  } else if (manner == Manner::split) {
    OK(MPI_File_read_at_all_begin(file, offset, data, count, type));
    OK(MPI_File_read_at_all_end(file, data, &status));
  }
  return status;
}

void trial(const Folder& folder, int seed) {
  Dice dice(seed);
  const Pattern pattern = deal(dice);
  const auto manner = static_cast<Manner>(seed % static_cast<int>(Manner::kCount));
  const int header = dice.below(5);
  const int tiles = 1 + dice.below(1 + 20000 / pattern.extent);
  const int step = 1 + dice.below(2);  // between the ints in memory
  const auto per_tile = static_cast<int>(pattern.places.size());
  const int offset = std::min(dice.below(4), per_tile * tiles);
  const int count = std::max(0, per_tile * tiles - offset - dice.below(4));
  const auto place_of = [&](int i) {
    return header + (offset + i) / per_tile * pattern.extent +
           pattern.places[(offset + i) % per_tile];
  };
  MPI_Datatype element = MPI_DATATYPE_NULL;
  OK(MPI_Type_dup(MPI_INT, &element));
  element = resized(element, step * MPI_Aint{sizeof(int)});

  Ints model(header + tiles * pattern.extent, kUntouched);
  folder.fill(model);
  Ints data(static_cast<std::size_t>(count) * step, kUntouched);
  for (int i = 0; i < count; ++i) model[place_of(i)] = data[std::size_t(i) * step] = place_of(i);
  MPI_Allreduce(MPI_IN_PLACE, model.data(), static_cast<int>(model.size()), MPI_INT, MPI_MAX,
                MPI_COMM_WORLD);
  MPI_File file =
      folder.open(MPI_MODE_RDWR, {"sync_on_close", "false", "cb_buffer_size",
                                  std::vector{"1001", "4096", "1M"}[dice.below(3)], "cb_nodes",
                                  std::vector{"1", "2", "99"}[dice.below(3)]});
  OK(MPI_File_set_view(file, header * MPI_Offset{sizeof(int)}, MPI_INT, pattern.filetype, "native",
                       MPI_INFO_NULL));
  CHECK_EQ(count_of(write(manner, file, offset, data.data(), count, element), MPI_INT), count);
  CHECK(folder.ints() == model);

  // Half the time the file ends inside the data.
  const int length = std::min(static_cast<int>(model.size()), dice.below(2 * int(model.size())));
  OK(MPI_File_set_size(file, length * MPI_Offset{sizeof(int)}));
  int there = 0;
  while (there < count && place_of(there) < length) ++there;
  std::fill(data.begin() + std::ptrdiff_t{there} * step, data.end(), kUntouched);
  Ints got(data.size(), kUntouched);
  CHECK_EQ(count_of(read(manner, file, offset, got.data(), count, element), MPI_INT), there);
  CHECK(got == data);
  if (there < count) {
    MPI_Offset byte = 0;
    OK(MPI_File_get_byte_offset(file, offset + there, &byte));
    CHECK_EQ(byte, place_of(there) * sizeof(int));
    OK(MPI_File_seek(file, 0, MPI_SEEK_END));
    if (there > 0) CHECK_EQ(position_of(file), offset + there);
  }
  OK(MPI_File_close(&file));
  MPI_Datatype filetype = pattern.filetype;
  OK(MPI_Type_free(&filetype));
  OK(MPI_Type_free(&element));
}

long peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// Always 0 on a kernel that does not count them.
long write_calls() {
  char text[512] = {};
  if (std::FILE* file = std::fopen("/proc/self/io", "r")) {
    CHECK(std::fread(text, 1, sizeof text - 1, file) != 0);
    CHECK_EQ(std::fclose(file), 0);
  }
  const char* const field = std::strstr(text, "syscw:");
  return field != nullptr ? std::strtol(field + std::strlen("syscw:"), nullptr, 10) : 0;
}

}  // namespace

MPI_CASE(views, random_patterns) {
  const Folder folder;
  for (int seed = 1; seed <= 80; ++seed) trial(folder, seed * 7919);
}

MPI_CASE(views, blocks_of_a_cube) {
  const Folder folder;
  const int sizes[] = {12, 11, 10 * size};
  const int subsizes[] = {12, 11, 10};
  const int starts[] = {0, 0, 10 * rank};
  MPI_Datatype block = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_subarray(3, sizes, subsizes, starts, MPI_ORDER_C, MPI_INT, &block));
  OK(MPI_Type_commit(&block));
  const Ints cube = counting(12 * 11 * 10 * size);
  MPI_File file = folder.open(MPI_MODE_CREATE | MPI_MODE_WRONLY);
  OK(MPI_File_set_view(file, 0, MPI_INT, block, "native", MPI_INFO_NULL));
  OK(MPI_File_write_all(file, cube.data(), 1, block, MPI_STATUS_IGNORE));
  CHECK_EQ(position_of(file), 12 * 11 * 10);
  OK(MPI_File_close(&file));
  OK(MPI_Type_free(&block));
  CHECK(folder.ints() == cube);
}

// With two ranks, the bytes written add up to the whole range although it has holes.
MPI_CASE(views, overlapping_writers_leave_the_holes_alone) {
  const Folder folder;
  Ints model(2000, kUntouched);
  folder.fill(model);
  MPI_Datatype even = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(1000, 1, 2, MPI_INT, &even));
  OK(MPI_Type_commit(&even));
  MPI_File file = folder.open(MPI_MODE_RDWR, {"cb_buffer_size", "1024"});
  OK(MPI_File_set_view(file, 0, MPI_INT, even, "native", MPI_INFO_NULL));
  OK(MPI_File_write_all(file, counting(1000).data(), 1000, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
  OK(MPI_Type_free(&even));
  for (std::size_t i = 0; i < 1000; ++i) model[2 * i] = static_cast<int>(i);
  CHECK(folder.ints() == model);
}

// As in a job of very many ranks, thousands of blocks lie between one rank's runs.
MPI_CASE(views, runs_that_are_many_blocks_apart_are_not_aggregated) {
  constexpr int kRun = 4096;
  constexpr int kRuns = 3;
  constexpr int kStride = 64 * kRun;
  const Folder folder;
  MPI_Datatype runs = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(kRuns, kRun, kStride, MPI_INT, &runs));
  OK(MPI_Type_commit(&runs));
  MPI_File file = folder.open(kCreate, {"cb_buffer_size", "256"});
  OK(MPI_File_set_view(file, MPI_Offset{sizeof(int)} * kRun * rank, MPI_INT, runs, "native",
                       MPI_INFO_NULL));
  const long before = write_calls();
  OK(MPI_File_write_all(file, Ints(std::size_t{kRuns} * kRun, rank + 1).data(), kRuns * kRun,
                        MPI_INT, MPI_STATUS_IGNORE));
  CHECK(write_calls() - before < 20);  // a write for each block would make 192
  OK(MPI_File_close(&file));
  OK(MPI_Type_free(&runs));
  CHECK_EQ(folder.ints()[(kRuns - 1) * kStride + rank * kRun], rank + 1);
}

MPI_CASE(views, a_reader_may_see_bytes_twice) {
  const Folder folder;
  folder.fill(counting(8));
  MPI_Datatype sliding = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(3, 2, 1, MPI_INT, &sliding));
  OK(MPI_Type_commit(&sliding));
  MPI_File file = folder.open(MPI_MODE_RDONLY);
  OK(MPI_File_set_view(file, 0, MPI_INT, sliding, "native", MPI_INFO_NULL));
  Ints got(8);
  OK(MPI_File_read_all(file, got.data(), 8, MPI_INT, MPI_STATUS_IGNORE));
  CHECK((got == Ints{0, 1, 1, 2, 2, 3, 4, 5}));
  OK(MPI_File_close(&file));
  OK(MPI_Type_free(&sliding));
}

// Rank 0 starts and then waits for a message that the others send before they start; it also
// completes its requests in the other order.
MPI_CASE(views, nonblocking_collectives_wait_for_nobody) {
  const Folder folder;
  MPI_File file = folder.open(kCreate, {"cb_buffer_size", "512"});
  take_turns(file, 1);
  Ints data(2000);
  for (int i = 0; i < 2000; ++i) data[i] = i * size + rank;
  MPI_Request requests[2];
  if (rank != 0) MPI_Barrier(MPI_COMM_WORLD);
  OK(MPI_File_iwrite_all(file, data.data(), 1000, MPI_INT, &requests[0]));
  OK(MPI_File_iwrite_all(file, &data[1000], 1000, MPI_INT, &requests[1]));
  CHECK_EQ(position_of(file), 2000);
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  // Rank 0 must do its part from inside an unrelated call.
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  OK(MPI_Wait(&requests[rank % 2], MPI_STATUS_IGNORE));
  OK(MPI_Wait(&requests[1 - rank % 2], MPI_STATUS_IGNORE));
  if (rank != 0) MPI_Barrier(MPI_COMM_WORLD);
  OK(MPI_File_close(&file));
  CHECK(folder.ints() == counting(2000 * size));
}

MPI_CASE(huge, fine_strides_take_little_memory) {
  const Folder folder;
  MPI_File file = folder.open(kCreate | MPI_MODE_DELETE_ON_CLOSE);
  take_turns(file, 1, MPI_CHAR, 1);
  std::string data(32 << 20, static_cast<char>('a' + rank));
  const auto count = static_cast<int>(data.size());
  const long before = peak_kibibytes();
  OK(MPI_File_write_at_all(file, 0, data.data(), count, MPI_CHAR, MPI_STATUS_IGNORE));
  OK(MPI_File_write_at(file, count / 2, data.data(), count / 2, MPI_CHAR, MPI_STATUS_IGNORE));
  std::fill(data.begin(), data.end(), '?');
  OK(MPI_File_read_at_all(file, 0, data.data(), count, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK(data.find_first_not_of(static_cast<char>('a' + rank)) == std::string::npos);
  CHECK(peak_kibibytes() - before < 16 << 10);
  OK(MPI_File_close(&file));
}

// Linux moves less than 2 GiB in one call. The untouched buffer takes no memory.
MPI_CASE(huge, a_write_above_two_gibibytes_is_whole) {
  const Folder folder;
  if (rank != 0) return;
  constexpr MPI_Count kLength = (MPI_Count{1} << 31) + 4097;
  auto* data = static_cast<char*>(std::calloc(kLength, 1));
  data[kLength - 1] = 'z';
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_SELF, folder.path.c_str(), kCreate | MPI_MODE_DELETE_ON_CLOSE,
                   MPI_INFO_NULL, &file));
  MPI_Status status;
  OK(MPI_File_write_c(file, data, kLength, MPI_CHAR, &status));
  std::free(data);
  MPI_Count written = 0;
  OK(MPI_Get_count_c(&status, MPI_CHAR, &written));
  CHECK_EQ(written, kLength);
  char last[2] = {};
  OK(MPI_File_read_at(file, kLength - 1, last, 2, MPI_CHAR, &status));
  CHECK(count_of(status, MPI_CHAR) == 1 && last[0] == 'z');
  OK(MPI_File_close(&file));
}

}  // namespace test
