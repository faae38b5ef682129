// Memory that parents share with the processes that they have spawned.
#include "mpi/dynamic/support.hpp"

using namespace test;

namespace {

int size_of(MPI_Comm comm) {
  int count = 0;
  OK(MPI_Comm_size(comm, &count));
  return count;
}

int rank_in(MPI_Comm comm) {
  int own = 0;
  OK(MPI_Comm_rank(comm, &own));
  return own;
}

// The last rank, a child, holds a lock for long enough that the first, a parent, sleeps for it.
void contend(MPI_Comm node, MPI_Win window, int* first) {
  const int own = rank_in(node);
  const bool holds = own == size_of(node) - 1;
  if (holds) OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
  OK(MPI_Barrier(node));
  if (holds) {
    pause_ms(30);
    *first = -1;
    OK(MPI_Win_unlock(0, window));
    OK(MPI_Recv(nullptr, 0, MPI_INT, 0, 0, node, MPI_STATUS_IGNORE));
  } else if (own == 0) {
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
    CHECK_EQ(*first, -1);
    OK(MPI_Win_unlock(0, window));
    OK(MPI_Send(nullptr, 0, MPI_INT, size_of(node) - 1, 0, node));
  }
}

void use_window(MPI_Comm node, int count) {
  int* own = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  OK(MPI_Win_allocate_shared(count * sizeof(int), sizeof(int), MPI_INFO_NULL, node, &own, &window));
  OK(MPI_Win_fence(0, window));
  std::fill_n(own, count, rank_in(node));
  OK(MPI_Win_fence(0, window));
  const int one = 1;
  OK(MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window));
  OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
  int* const first = own - rank_in(node) * count;
  CHECK_EQ(*first, size_of(node));
  for (int other = 0; other < size_of(node); ++other) {
    MPI_Aint bytes = 0;
    int unit = 0;
    int* theirs = nullptr;
    OK(MPI_Win_shared_query(window, other, &bytes, &unit, &theirs));
    CHECK(bytes == count * MPI_Aint{sizeof(int)} && theirs == first + other * count);
    CHECK_EQ(theirs[count - 1], other);
  }
  OK(MPI_Barrier(node));
  if (size_of(node) > 1) contend(node, window, first);
  OK(MPI_Win_free(&window));
}

void share_memory(MPI_Comm inter, bool is_child) {
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Comm node = MPI_COMM_NULL;
  OK(MPI_Intercomm_merge(inter, is_child, &all));
  OK(MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  int expected = size_of(all);
  if (!variable("TERN_VIRTUAL_NODES").empty()) expected = 2;
  if (!variable("TERN_NOLOCAL").empty()) expected = 1;
  CHECK_EQ(size_of(node), expected);
  use_window(node, 2);
  use_window(node, 300000);

  void* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  const MPI_Aint too_much = is_child ? MPI_Aint{1} << 50 : 8;
  CHECK_CLASS(MPI_Win_allocate_shared(too_much, 1, MPI_INFO_NULL, all, &base, &window),
              expected == size_of(all) ? MPI_ERR_NO_MEM : MPI_ERR_RMA_SHARED);
  OK(MPI_Comm_free(&node));
  OK(MPI_Comm_free(&all));
  OK(MPI_Comm_disconnect(&inter));
}

}  // namespace

MPI_CASE(role, share_memory) { share_memory(parent(), true); }

MPI_CASE(sharing, parents_and_children_on_one_host_share_windows) {
  share_memory(spawn_role("share_memory", 2), false);
}
