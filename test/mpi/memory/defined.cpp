// Correct programs for two ranks under memcheck. In each, a rank branches on what the other wrote
// to memory that was undefined here before.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "harness/cases.hpp"

using namespace test;

namespace {

constexpr int kBytes = 80000;

// Hidden from the compiler, which would warn of the reads.
char* volatile undefined = static_cast<char*>(std::malloc(kBytes));

void spoil(char* memory) { std::memcpy(memory, undefined, kBytes); }

void expect(const char* memory, int bytes, char value) {
  CHECK_EQ(std::count(memory, memory + bytes, value), bytes);
}

void put(MPI_Win win, MPI_Aint place, char value) {
  static std::vector<char> data;
  data.assign(kBytes, value);
  OK(MPI_Put(data.data(), kBytes, MPI_CHAR, 1 - rank, place, kBytes, MPI_CHAR, win));
}

void put_under_lock(MPI_Win win, MPI_Aint place, char value) {
  MPI_Barrier(MPI_COMM_WORLD);
  OK(MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, win));
  put(win, place, value);
  OK(MPI_Win_unlock(1 - rank, win));
  MPI_Barrier(MPI_COMM_WORLD);
}

// Frees the window.
void put_in_every_way(MPI_Win win, char* own, MPI_Aint place) {
  put_under_lock(win, place, 1);
  expect(own, kBytes, 1);

  spoil(own);
  OK(MPI_Win_fence(0, win));
  OK(MPI_Put(undefined, kBytes, MPI_CHAR, 1 - rank, place, kBytes, MPI_CHAR, win));
  OK(MPI_Win_fence(0, win));
  spoil(own);
  OK(MPI_Win_fence(0, win));
  put(win, place, 2);
  OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
  expect(own, kBytes, 2);

  spoil(own);
  put_under_lock(win, place, 3);
  OK(MPI_Win_lock_all(0, win));
  expect(own, kBytes, 3);
  MPI_Barrier(MPI_COMM_WORLD);

  // What the owner stores, over what this rank put there.
  OK(MPI_Put(undefined, 8, MPI_CHAR, 1 - rank, place, 8, MPI_CHAR, win));
  OK(MPI_Win_flush_all(win));
  MPI_Barrier(MPI_COMM_WORLD);
  std::memset(own, 4, 8);
  MPI_Barrier(MPI_COMM_WORLD);
  char got[8];
  OK(MPI_Get(got, 8, MPI_CHAR, 1 - rank, place, 8, MPI_CHAR, win));
  OK(MPI_Win_unlock_all(win));
  expect(got, 8, 4);
  OK(MPI_Win_free(&win));
}

}  // namespace

MPI_CASE(defined, in_windows) {
  MPI_Win win = MPI_WIN_NULL;
  char* own = static_cast<char*>(std::malloc(kBytes));
  OK(MPI_Win_create(own, kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  put_in_every_way(win, own, 0);

  spoil(own);
  OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  OK(MPI_Win_attach(win, own, kBytes));
  auto place = reinterpret_cast<MPI_Aint>(own);
  OK(MPI_Sendrecv_replace(&place, 1, MPI_AINT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                          MPI_STATUS_IGNORE));
  put_in_every_way(win, own, place);
  std::free(own);

  OK(MPI_Win_allocate(kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&own), &win));
  put_in_every_way(win, own, 0);
}

MPI_CASE(defined, in_a_block_that_this_rank_had_put_to) {
  char* own = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Alloc_mem(kBytes, MPI_INFO_NULL, static_cast<void*>(&own)));
  OK(MPI_Win_create(own, kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  OK(MPI_Win_lock_all(0, win));
  OK(MPI_Put(undefined, kBytes, MPI_CHAR, 1 - rank, 0, kBytes, MPI_CHAR, win));
  OK(MPI_Win_unlock_all(win));
  OK(MPI_Win_free(&win));
  std::memset(own, 5, kBytes);
  std::vector<char> got(kBytes);
  OK(MPI_Sendrecv(own, kBytes, MPI_CHAR, 1 - rank, 0, got.data(), kBytes, MPI_CHAR, 1 - rank, 0,
                  MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  expect(got.data(), kBytes, 5);
  OK(MPI_Free_mem(own));
}

MPI_CASE(defined, in_answers_to_undefined_messages) {
  std::vector<char> data(kBytes);
  for (const int bytes : {8, 200, 3000, kBytes}) {
    for (int round = 0; round < 24; ++round) {
      const int sender = round % 2;
      const bool is_junk = sender == round / 12;
      std::fill_n(data.data(), bytes, 6);
      if (is_junk) spoil(data.data());
      if (round % 12 >= 8) {
        OK(MPI_Bcast(data.data(), bytes, MPI_CHAR, sender, MPI_COMM_WORLD));
      } else if (rank == sender) {
        OK(MPI_Send(data.data(), bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD));
      } else {
        OK(MPI_Recv(data.data(), bytes, MPI_CHAR, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      }
      if (!is_junk) expect(data.data(), bytes, 6);
    }
  }
}
