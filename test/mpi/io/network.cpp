// The standard's consistency rules where each host has a cache, or locks of its own. These run on a
// stand-in (stand_in.hpp), or on two or more hosts with TMPDIR on a real network file system.
#include <unistd.h>

#include <algorithm>

#include "stand_in.hpp"
#include "support.hpp"

namespace test {
namespace {

void put(MPI_File file, MPI_Offset place, const Ints& values) {
  OK(MPI_File_write_at(file, place, values.data(), values.size(), MPI_INT, MPI_STATUS_IGNORE));
}

Ints get(MPI_File file, MPI_Offset place, int most) {
  Ints values(most);
  MPI_Status status;
  OK(MPI_File_read_at(file, place, values.data(), most, MPI_INT, &status));
  values.resize(count_of(status, MPI_INT));
  return values;
}

MPI_File of_ints(MPI_File file) {
  OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
  return file;
}

MPI_File open_by_itself(const Folder& folder, int amode) {
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_SELF, folder.path.c_str(), amode, MPI_INFO_NULL, &file));
  return of_ints(file);
}

void sync_barrier_sync(MPI_File file) {
  OK(MPI_File_sync(file));
  MPI_Barrier(MPI_COMM_WORLD);
  OK(MPI_File_sync(file));
}

}  // namespace

MPI_CASE(network, a_new_file_opens_where_it_was_missed) {
  const Folder folder;
  CHECK(access(folder.path.c_str(), F_OK) != 0);
  remember_as_missing(folder.path);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File file = folder.open();
  OK(MPI_File_close(&file));
}

MPI_CASE(network, a_name_leads_to_the_new_file_after_the_old_is_moved_away) {
  const Folder folder;
  const std::string aside = folder.path + ".old";
  for (int version = 0; version < 2; ++version) {
    MPI_File file = of_ints(folder.open());
    put(file, rank, {version * size + rank});
    OK(MPI_File_close(&file));
    CHECK(folder.ints() == counting(size, version * size));
    if (rank == 0 && version == 0) CHECK_EQ(std::rename(folder.path.c_str(), aside.c_str()), 0);
  }
  if (rank == 0) OK(MPI_File_delete(aside.c_str(), MPI_INFO_NULL));
}

MPI_CASE(network, syncs_show_new_data_and_the_new_size) {
  for (const bool one_open : {true, false}) {
    const Folder folder;
    MPI_File file = one_open ? of_ints(folder.open()) : MPI_FILE_NULL;
    if (!one_open && rank == 0) file = open_by_itself(folder, kCreate);
    MPI_Barrier(MPI_COMM_WORLD);
    if (!one_open && rank != 0) file = open_by_itself(folder, MPI_MODE_RDONLY);
    for (int turn = 1; turn < 5; ++turn) {
      if (rank == (one_open ? turn % size : 0)) put(file, 0, Ints(turn, turn));
      sync_barrier_sync(file);
      CHECK_EQ(size_of(file), turn * sizeof(int));
      CHECK(get(file, 0, 10) == Ints(turn, turn));
      sync_barrier_sync(file);
    }
    OK(MPI_File_close(&file));
  }
}

MPI_CASE(network, writers_of_one_page_undo_nothing) {
  for (const bool one_open : {true, false}) {
    const Folder folder;
    folder.fill(Ints(4L * size, -1));
    MPI_File file =
        one_open
            ? of_ints(folder.open(MPI_MODE_RDWR | MPI_MODE_UNIQUE_OPEN, {"sync_on_close", "false"}))
            : open_by_itself(folder, MPI_MODE_RDWR);
    CHECK(get(file, 0, 1) == Ints{-1});
    MPI_Barrier(MPI_COMM_WORLD);
    for (int place = rank; place < 4 * size; place += size) put(file, place, {place});
    OK(MPI_File_close(&file));
    CHECK(folder.ints() == counting(4 * size));
  }
}

MPI_CASE(network, a_new_size_comes_after_all_earlier_writes) {
  const Folder folder;
  MPI_File file = of_ints(folder.open());
  put(file, 2L * rank, counting(2, 2 * rank));
  OK(MPI_File_set_size(file, 3 * sizeof(int)));
  CHECK_EQ(size_of(file), 3 * sizeof(int));
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) put(file, 3, {3});
  OK(MPI_File_seek_shared(file, 0, MPI_SEEK_END));
  CHECK_EQ(shared_position(file), 4);
  OK(MPI_File_close(&file));
  CHECK(folder.ints() == counting(4));
}

MPI_CASE(network, a_rank_sees_its_own_accesses_in_order_through_aggregators) {
  constexpr int kLength = 100;
  const Folder folder;
  MPI_File file = folder.open(kCreate, {"cb_buffer_size", "256"});
  take_turns(file, 1);
  for (int turn = 0; turn < 2; ++turn) {
    Ints values = counting(kLength, 1000 * turn + rank);
    put(file, 0, values);
    Ints got(kLength);
    OK(MPI_File_read_at_all(file, 0, got.data(), kLength, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(got == values);
    CHECK(get(file, 0, kLength) == values);
    std::ranges::reverse(values);
    OK(MPI_File_write_at_all(file, 0, values.data(), kLength, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(get(file, 0, kLength) == values);
  }
  OK(MPI_File_close(&file));
}

MPI_CASE(network, a_write_through_holes_keeps_what_lies_in_them) {
  const Folder folder;
  MPI_File file = of_ints(folder.open());
  if (rank == 1) put(file, 0, counting(3 * size));
  take_turns(file, 1);
  if (rank == 0) put(file, 0, {0, size, 2 * size});
  OK(MPI_File_close(&file));
  CHECK(folder.ints() == counting(3 * size));
}

// A separate open on another host could not be kept from the holes.
MPI_CASE(network, no_holes_are_rewritten_where_the_mount_may_keep_locks_local) {
  if (stand_in() != "fuse") return;
  const Folder folder;
  MPI_File file = open_by_itself(folder, kCreate);
  take_turns(file, 1);
  const int before = file_reads;
  put(file, 0, {rank, size + rank});
  CHECK_EQ(file_reads, before);
  OK(MPI_File_close(&file));
  CHECK(folder.ints() == counting(2 * size));
}

MPI_CASE(network, atomic_accesses_are_whole_and_seen_at_once) {
  constexpr int kLength = 3000;
  const Folder folder;
  MPI_File file = of_ints(folder.open());
  OK(MPI_File_set_atomicity(file, 1));
  for (int turn = 1; turn <= size; ++turn) {
    if (rank == turn % size) put(file, 0, Ints(turn, turn));
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(size_of(file), turn * sizeof(int));
    CHECK(get(file, 0, kLength) == Ints(turn, turn));
    MPI_Barrier(MPI_COMM_WORLD);
  }
  for (int turn = 0; turn < 20; ++turn) {
    put(file, 0, Ints(kLength, turn * size + rank));
    const Ints got = get(file, 0, kLength);
    CHECK(got == Ints(kLength, got[0]));
  }
  OK(MPI_File_close(&file));
}

MPI_CASE(network, the_shared_pointer_gives_each_record_a_place) {
  constexpr int kEach = 20;
  const Folder folder;
  MPI_File file = of_ints(folder.open());
  OK(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_sync(file));  // another rank is about to write the same place
  OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
  OK(MPI_File_sync(file));
  OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
  for (const int value : counting(kEach - 1, size + rank * (kEach - 1))) {
    OK(MPI_File_write_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQ(shared_position(file), size * kEach);
  OK(MPI_File_close(&file));
  check_each_once(folder.ints(), size * kEach);

  file = of_ints(folder.open(MPI_MODE_RDONLY));
  Ints own(kEach);
  for (int& value : own) OK(MPI_File_read_shared(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
  Ints all(own.size() * size);
  MPI_Allgather(own.data(), kEach, MPI_INT, all.data(), kEach, MPI_INT, MPI_COMM_WORLD);
  check_each_once(all, size * kEach);
}

}  // namespace test
