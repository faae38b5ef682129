// Windows whose memory is on a GPU.
#include "gpu/cases/support.hpp"

using namespace test;

namespace {

constexpr int kCount = 40000;

// Each rank works on the next one's ints, which start at `disp` and are all 0.
void use_window(MPI_Win window, const Memory& own, MPI_Aint disp, Kind origin) {
  const int next = (rank + 1) % size;
  const Memory sevens(origin, std::vector<int>(kCount, 7));
  const Memory fetched(origin, std::vector<int>(kCount));
  const Memory nine(origin, std::vector<int>{9});
  MPI_Datatype evens = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(kCount / 2, 1, 2, MPI_INT, &evens));
  OK(MPI_Type_commit(&evens));
  OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window));
  OK(MPI_Put(sevens.data(), kCount, MPI_INT, next, disp, kCount, MPI_INT, window));
  OK(MPI_Win_flush(next, window));
  OK(MPI_Accumulate(sevens.data(), kCount / 2, MPI_INT, next, disp, 1, evens, MPI_SUM, window));
  OK(MPI_Compare_and_swap(nine.data(), sevens.data(), fetched.data(), MPI_INT, next, disp + 4,
                          window));
  OK(MPI_Fetch_and_op(nine.data(), fetched.data() + 4, MPI_INT, next, disp, MPI_SUM, window));
  OK(MPI_Win_flush(next, window));
  CHECK_EQ(fetched.contents<int>()[0], 7);
  CHECK_EQ(fetched.contents<int>()[1], 14);
  OK(MPI_Get(fetched.data(), kCount, MPI_INT, next, disp, kCount, MPI_INT, window));
  OK(MPI_Win_unlock(next, window));
  OK(MPI_Type_free(&evens));
  OK(MPI_Barrier(MPI_COMM_WORLD));

  std::vector<int> expected(kCount);
  for (int i = 0; i < kCount; ++i) expected[i] = i == 0 ? 23 : i == 1 ? 9 : i % 2 == 0 ? 14 : 7;
  CHECK(fetched.contents<int>() == expected);
  CHECK(own.contents<int>() == expected);
}

}  // namespace

MPI_CASE(windows, created_on_any_kind) {
  use_gpu();
  for (const Kind kind : kKinds) {
    for (const Kind origin : {Kind::pageable, Kind::device}) {
      const Memory own(kind, std::vector<int>(kCount));
      MPI_Win window = MPI_WIN_NULL;
      OK(MPI_Win_create(own.data(), kCount * sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                        &window));
      use_window(window, own, 0, origin);
      OK(MPI_Win_free(&window));
    }
  }
}

MPI_CASE(windows, attached_device_memory) {
  use_gpu();
  const Memory own(Kind::device, std::vector<int>(kCount));
  MPI_Win window = MPI_WIN_NULL;
  OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  OK(MPI_Win_attach(window, own.data(), kCount * sizeof(int)));
  MPI_Aint disp = 0;
  OK(MPI_Get_address(own.data(), &disp));
  OK(MPI_Sendrecv_replace(&disp, 1, MPI_AINT, (rank + size - 1) % size, 0, (rank + 1) % size, 0,
                          MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  use_window(window, own, disp, Kind::device);
  OK(MPI_Win_free(&window));
}

MPI_CASE(windows, counters_lose_no_update_and_are_not_shared_memory) {
  use_gpu();
  const Memory own(Kind::device, std::vector<long>{0});
  MPI_Win window = MPI_WIN_NULL;
  OK(MPI_Win_create(own.data(), sizeof(long), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  OK(MPI_Win_lock_all(0, window));
  const long one = 1;
  for (int i = 0; i < 20; ++i)
    OK(MPI_Accumulate(&one, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, window));
  OK(MPI_Win_unlock_all(window));
  MPI_Aint bytes = -1;
  int unit = 0;
  void* base = nullptr;
  OK(MPI_Win_shared_query(window, (rank + 1) % size, &bytes, &unit, &base));
  CHECK_EQ(bytes, 0);
  OK(MPI_Win_free(&window));
  CHECK_EQ(own.contents<long>()[0], rank == 0 ? 20 * size : 0);
}

// The stand-in fails a copy at the origin, and then at the target.
MPI_CASE(failure, of_a_long_access_leaves_the_window_usable) {
  use_gpu();
  constexpr int kLength = 20000;
  const Memory own(Kind::managed, pattern(kLength, rank));
  const Memory local(Kind::device, Bytes(kLength));
  MPI_Win window = MPI_WIN_NULL;
  OK(MPI_Win_create(own.data(), kLength, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  OK(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN));
  standin::controls()->fail("cuMemcpyAsync", 1, cuda::kContextDestroyed);
  OK(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 0) {
    OK(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window));
    CHECK_CLASS(MPI_Put(local.data(), kLength, MPI_BYTE, 1, 0, kLength, MPI_BYTE, window),
                MPI_ERR_OTHER);
    for (const int error : {MPI_ERR_OTHER, MPI_SUCCESS}) {
      OK(MPI_Get(local.data(), kLength, MPI_BYTE, 1, 0, kLength, MPI_BYTE, window));
      CHECK_CLASS(MPI_Win_flush(1, window), error);
    }
    OK(MPI_Win_unlock(1, window));
    CHECK(local.contents() == pattern(kLength, 1));
  }
  OK(MPI_Win_free(&window));
}
