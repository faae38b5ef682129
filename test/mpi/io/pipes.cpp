// Sequential mode on a named pipe, whose other end is a thread of rank 0's.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <thread>

#include "support.hpp"

namespace test {
namespace {

constexpr int kWriter = MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL;
// More than a pipe holds, and than rank 0 relays at once.
constexpr int kLong = 70000;

class Pipe : public Folder {
 public:
  Pipe() {
    if (rank == 0) CHECK_EQ(mkfifo(path.c_str(), 0600), 0);
  }

  template <class Action>
  [[nodiscard]] std::jthread at_other_end(const char* mode, Action action) const {
    if (rank != 0) return {};
    return std::jthread([this, mode, action] {
      std::FILE* const end = std::fopen(path.c_str(), mode);
      action(end);
      CHECK_EQ(std::fclose(end), 0);
    });
  }

  [[nodiscard]] std::jthread drain_into(Ints& values) const {
    return at_other_end("r", [&values](std::FILE* end) {
      for (int value = 0; std::fread(&value, sizeof value, 1, end) == 1;) values.push_back(value);
    });
  }
};

}  // namespace

MPI_CASE(pipes, take_ordered_writes_in_order_and_shared_ones_whole) {
  const Pipe pipe;
  Ints got;
  {
    const std::jthread reader = pipe.drain_into(got);
    MPI_File file = pipe.open(kWriter);
    OK(MPI_File_write_ordered(file, counting(kLong, rank * kLong).data(), kLong, MPI_INT,
                              MPI_STATUS_IGNORE));
    OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native",
                         MPI_INFO_NULL));
    OK(MPI_File_write_shared(file, Ints(kLong, rank).data(), kLong, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_sync(file));
    OK(MPI_File_close(&file));
  }
  if (rank != 0) return;
  CHECK_EQ(got.size(), 2 * size * kLong);
  CHECK(std::ranges::equal(std::span(got).first(got.size() / 2), counting(size * kLong)));
  for (auto record = got.begin() + size * long{kLong}; record != got.end(); record += kLong) {
    CHECK_EQ(std::count(record, record + kLong, *record), kLong);
  }
}

MPI_CASE(pipes, give_their_data_in_order_until_it_ends) {
  const Pipe pipe;
  const Ints all = counting(size * kLong);
  const std::jthread writer = pipe.at_other_end("w", [&](std::FILE* end) {
    CHECK_EQ(std::fwrite(all.data(), sizeof(int), all.size(), end), all.size());
  });
  MPI_File file = pipe.open(MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL);
  Ints got(kLong, -1);
  MPI_Status status;
  if (rank == size - 1) {
    OK(MPI_File_read_shared(file, got.data(), 2, MPI_INT, &status));
    CHECK(got[0] == 0 && got[1] == 1);
  }
  OK(MPI_File_read_ordered(file, got.data(), kLong, MPI_INT, &status));
  got.resize(count_of(status, MPI_INT));
  CHECK(got == counting(rank == size - 1 ? kLong - 2 : kLong, 2 + rank * kLong));
  OK(MPI_File_close(&file));
}

// A name that leads nowhere stands for a rank on another host.
MPI_CASE(pipes, that_only_rank_0_reaches_take_ordered_calls) {
  const Pipe pipe;
  Ints got;
  {
    const std::jthread reader = pipe.drain_into(got);
    MPI_File file = MPI_FILE_NULL;
    const std::string name = rank == 0 ? pipe.path : pipe.path + " elsewhere";
    OK(MPI_File_open(MPI_COMM_WORLD, name.c_str(), kWriter, MPI_INFO_NULL, &file));
    OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    const int code = MPI_File_write_shared(file, &size, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_CLASS(code, rank == 0 ? MPI_SUCCESS : MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK(rank == 0 || mentions(code, "_ordered"));
    OK(MPI_File_close(&file));
  }
  CHECK(rank != 0 || got == counting(size + 1));
}

MPI_CASE(pipes, misuse_and_a_lost_reader_are_errors) {
  const Pipe pipe;
  MPI_File file = MPI_FILE_NULL;
  int code =
      MPI_File_open(MPI_COMM_WORLD, pipe.path.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  CHECK_CLASS(code, MPI_ERR_AMODE);
  CHECK(mentions(code, "MPI_MODE_SEQUENTIAL"));

  const std::jthread reader = pipe.at_other_end("r", [](std::FILE* end) { std::fgetc(end); });
  file = pipe.open(kWriter);
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  OK(MPI_Type_dup(MPI_INT, &spaced));
  spaced = resized(spaced, 2 * sizeof(int));
  CHECK_CLASS(
      MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, spaced, "native", MPI_INFO_NULL),
      MPI_ERR_TYPE);
  OK(MPI_Type_free(&spaced));
  code = MPI_File_write_ordered(file, Ints(kLong).data(), kLong, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_CLASS(code, MPI_ERR_IO);
  CHECK(mentions(code, "Broken pipe"));
  OK(MPI_File_close(&file));
}

}  // namespace test
