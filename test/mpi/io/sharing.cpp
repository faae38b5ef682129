// What concurrent accesses may rely on: the shared pointer, atomic mode, and threads.
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "support.hpp"

namespace test {
namespace {

constexpr int kRecords = 200;

void append_records(MPI_File file, int first) {
  for (int value = first; value < first + kRecords; ++value) {
    OK(MPI_File_write_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
  }
}

MPI_File open_alone(const Folder& folder) {
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_SELF, folder.path.c_str(), MPI_MODE_CREATE | MPI_MODE_WRONLY,
                   MPI_INFO_NULL, &file));
  return file;
}

// Root may read any file, unless it puts its capabilities aside.
MPI_File open_unreadable(const Folder& folder) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct usual[2]{};
  CHECK_EQ(syscall(SYS_capget, &header, usual), 0);
  __user_cap_data_struct modest[2]{usual[0], usual[1]};
  modest[0].effective &= ~(1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH);
  CHECK_EQ(chmod(folder.path.c_str(), 0200), 0);
  CHECK_EQ(syscall(SYS_capset, &header, modest), 0);
  MPI_File file = open_alone(folder);
  CHECK_EQ(syscall(SYS_capset, &header, usual), 0);
  CHECK_EQ(chmod(folder.path.c_str(), 0600), 0);
  return file;
}

}  // namespace

MPI_CASE(sharing, every_record_is_written_once) {
  const Folder folder;
  MPI_File file = folder.open();
  append_records(file, rank * kRecords);
  check_each_once(folder.ints(), size * kRecords);
  CHECK_EQ(shared_position(file), sizeof(int) * size * kRecords);
  OK(MPI_File_close(&file));
}

MPI_CASE(sharing, every_record_of_a_read_only_file_is_read_once) {
  const Folder folder;
  folder.fill(counting(size * kRecords));
  MPI_File file = folder.open(MPI_MODE_RDONLY);
  Ints own(kRecords);
  for (int& value : own) OK(MPI_File_read_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
  Ints all(own.size() * size);
  MPI_Allgather(own.data(), kRecords, MPI_INT, all.data(), kRecords, MPI_INT, MPI_COMM_WORLD);
  check_each_once(all, size * kRecords);
}

// Reads beyond the end of the file move the pointer too.
MPI_CASE(sharing, the_pointer_passes_32_bits_and_stops_at_its_limit) {
  constexpr MPI_Offset kLast = (MPI_Offset{1} << 50) - 6;
  const Folder folder;
  MPI_File file = folder.open();
  char byte = 0;
  for (const MPI_Offset end : {(MPI_Offset{1} << 32) + 1, kLast}) {
    OK(MPI_File_seek_shared(file, end - size, MPI_SEEK_SET));
    OK(MPI_File_read_shared(file, &byte, 1, MPI_CHAR, MPI_STATUS_IGNORE));
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(shared_position(file), end);
  }
  CHECK_CLASS(MPI_File_read_shared(file, &byte, 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_ARG);
  CHECK_EQ(shared_position(file), kLast);
  OK(MPI_File_close(&file));
}

MPI_CASE(sharing, each_open_has_its_own_pointer) {
  const Folder folder;
  MPI_File one = folder.open();
  MPI_File other = folder.open();
  append_records(one, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQ(shared_position(other), 0);
  OK(MPI_File_close(&one));
  OK(MPI_File_close(&other));
}

// Rank 0 writes the even places through a view, while rank 1 writes the odd ones without one.
MPI_CASE(sharing, separate_opens_undo_none_of_each_others_writes) {
  constexpr int kLength = 4000;
  Ints evens;
  for (int value = 0; value < kLength; value += 2) evens.push_back(value);
  MPI_Datatype every_other = MPI_DATATYPE_NULL;
  OK(MPI_Type_dup(MPI_INT, &every_other));
  every_other = resized(every_other, 2 * sizeof(int));
  for (const auto& [first_writer, may_read] : {std::pair{0, true}, {1, true}, {1, false}}) {
    const Folder folder;
    MPI_File file = rank != 1 || may_read ? open_alone(folder) : MPI_FILE_NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    if (file == MPI_FILE_NULL) file = open_unreadable(folder);
    MPI_Barrier(MPI_COMM_WORLD);
    OK(MPI_File_set_view(file, 0, MPI_INT, rank == 0 ? every_other : MPI_INT, "native",
                         MPI_INFO_NULL));
    const auto write_evens = [&] {
      OK(MPI_File_write_at(file, 0, evens.data(), kLength / 2, MPI_INT, MPI_STATUS_IGNORE));
    };
    const auto write_odds = [&](int end) {
      for (int value = 1; value < end; value += 2) {
        OK(MPI_File_write_at(file, value, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
      }
    };
    if (rank == 0 && first_writer == 0) write_evens();
    if (rank == 1 && first_writer == 1) write_odds(2);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) write_odds(kLength);
    MPI_Request all_done = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &all_done);
    for (int done = 0; rank == 0 && done == 0; MPI_Test(&all_done, &done, MPI_STATUS_IGNORE)) {
      write_evens();
    }
    MPI_Wait(&all_done, MPI_STATUS_IGNORE);
    OK(MPI_File_close(&file));
    CHECK(folder.ints() == counting(kLength));
  }
  OK(MPI_Type_free(&every_other));
}

MPI_CASE(sharing, ordered_calls_and_seeks_mix_with_shared_ones) {
  const Folder folder;
  MPI_File file = folder.open();
  OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
  const int total = 1 + size * (size - 1) / 2;
  const Ints values = counting(total + 1);
  const int start = 1 + rank * (rank - 1) / 2;
  if (rank == 1) OK(MPI_File_write_shared(file, values.data(), 1, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_write_ordered(file, &values[start], rank, MPI_INT, MPI_STATUS_IGNORE));
  if (rank == 2) OK(MPI_File_write_shared(file, &values[total], 1, MPI_INT, MPI_STATUS_IGNORE));
  CHECK(folder.ints() == values);
  OK(MPI_File_seek_shared(file, -total, MPI_SEEK_CUR));
  CHECK_EQ(shared_position(file), 1);
  Ints got(rank);
  OK(MPI_File_read_ordered(file, got.data(), rank, MPI_INT, MPI_STATUS_IGNORE));
  CHECK(got == counting(rank, start));
  OK(MPI_File_seek_shared(file, -1, MPI_SEEK_END));
  CHECK_EQ(shared_position(file), total);
  OK(MPI_File_close(&file));
}

// Rank 0 stays outside MPI until the file shows that the others have finished.
MPI_CASE(sharing, nobody_waits_for_a_rank_outside_mpi) {
  const Folder folder;
  MPI_File file = folder.open();
  OK(MPI_File_set_atomicity(file, 1));
  if (rank == 0) {
    std::FILE* plain = std::fopen(folder.path.c_str(), "r");
    const long wanted = long{sizeof(int)} * (size - 1) * kRecords;
    while (std::fseek(plain, 0, SEEK_END) == 0 && std::ftell(plain) < wanted) usleep(1000);
    CHECK_EQ(std::fclose(plain), 0);
  } else {
    append_records(file, (rank - 1) * kRecords);
  }
  OK(MPI_File_close(&file));
  check_each_once(folder.ints(), (size - 1) * kRecords);
}

// The runs are too far apart to share a system call.
MPI_CASE(sharing, atomic_accesses_are_never_mixed) {
  const Folder folder;
  MPI_File file = folder.open();
  MPI_Datatype scattered = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(40, 1, 2048, MPI_INT, &scattered));
  OK(MPI_Type_commit(&scattered));
  OK(MPI_File_set_view(file, 0, MPI_INT, scattered, "native", MPI_INFO_NULL));
  OK(MPI_Type_free(&scattered));
  OK(MPI_File_set_atomicity(file, 1));
  int atomic = 0;
  OK(MPI_File_get_atomicity(file, &atomic));
  CHECK(atomic);
  for (int turn = 0; turn < 200; ++turn) {
    Ints values(40, turn * size + rank);
    const auto write = turn % 50 == 0 ? MPI_File_write_at_all : MPI_File_write_at;
    OK(write(file, 0, values.data(), 40, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at(file, 0, values.data(), 40, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(values == Ints(40, values[0]));
  }
  OK(MPI_File_close(&file));
}

// Rank 0 writes single ints between the others', who rewrite whole windows.
MPI_CASE(sharing, interleaved_writers_do_not_undo_each_other) {
  const Folder folder;
  MPI_File file = folder.open();
  take_turns(file, 1);
  Ints values(500);
  for (int turn = 0; turn < 20; ++turn) {
    const int piece = rank == 0 ? 1 : 500;
    Ints got(500);
    std::fill(values.begin(), values.end(), turn);
    for (int at = 0; at < 500; at += piece) {
      OK(MPI_File_write_at(file, at, values.data(), piece, MPI_INT, MPI_STATUS_IGNORE));
      if (rank != 0) usleep(50);
    }
    OK(MPI_File_read_at(file, 0, got.data(), 500, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(got == values);
  }
  OK(MPI_File_close(&file));
}

MPI_CASE(threads, share_the_shared_pointer) {
  const Folder folder;
  MPI_File file = folder.open();
  std::thread other(append_records, file, 2 * rank * kRecords);
  append_records(file, (2 * rank + 1) * kRecords);
  other.join();
  OK(MPI_File_close(&file));
  check_each_once(folder.ints(), 2 * size * kRecords);
}

MPI_CASE(threads, write_alone_during_a_collective) {
  const Folder folder;
  MPI_File file = folder.open(kCreate, {"cb_buffer_size", "1024"});
  take_turns(file, 1, MPI_INT, sizeof(int), "external32");
  const Ints values = counting(8000, rank);
  std::thread other([&] {
    for (int at = 4000; at < 8000; at += 100) {
      OK(MPI_File_write_at(file, at, &values[at], 100, MPI_INT, MPI_STATUS_IGNORE));
    }
  });
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_File_iwrite_all(file, values.data(), 2000, MPI_INT, &request));
  OK(MPI_File_write_all(file, &values[2000], 2000, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  other.join();
  Ints got(8000);
  OK(MPI_File_read_at_all(file, 0, got.data(), 8000, MPI_INT, MPI_STATUS_IGNORE));
  CHECK(got == values);
  OK(MPI_File_close(&file));
}

}  // namespace test
