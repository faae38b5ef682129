#include <algorithm>
#include <climits>

#include "mpi/communicator/checks.hpp"

using namespace test;

namespace {

int compared_with_world(MPI_Comm comm) {
  int result = -1;
  OK(MPI_Comm_compare(MPI_COMM_WORLD, comm, &result));
  OK(MPI_Comm_free(&comm));
  return result;
}

MPI_Comm split(int color, int key) {
  MPI_Comm part = MPI_COMM_WORLD;
  OK(MPI_Comm_split(MPI_COMM_WORLD, color, key, &part));
  return part;
}

std::string name_of(MPI_Comm comm) {
  char name[MPI_MAX_OBJECT_NAME];
  int length = -1;
  OK(MPI_Comm_get_name(comm, name, &length));
  CHECK_EQ(length, std::string(name).size());
  return name;
}

}  // namespace

MPI_CASE(intra, predefined_communicators) {
  check_comm(MPI_COMM_WORLD, every(0));
  check_comm(MPI_COMM_SELF, {rank});
  MPI_Comm world = MPI_COMM_WORLD;
  CHECK_CLASS(MPI_Comm_free(&world), MPI_ERR_COMM);
  int count = 0;
  CHECK_CLASS(MPI_Comm_remote_size(MPI_COMM_WORLD, &count), MPI_ERR_COMM);
}

MPI_CASE(intra, a_duplicate_has_its_own_messages) {
  // Ranks with different histories pick different context ids.
  std::vector<MPI_Comm> extras(rank);
  for (MPI_Comm& extra : extras) extra = duplicate(MPI_COMM_SELF);
  MPI_Comm copy = duplicate();
  const int stray = -1;
  MPI_Request send = MPI_REQUEST_NULL;
  OK(MPI_Isend(&stray, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &send));
  check_and_free(copy, every(0));
  int received = 0;
  OK(MPI_Recv(&received, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK_EQ(received, stray);
  OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
  for (MPI_Comm extra : extras) check_and_free(extra, {rank});
}

MPI_CASE(intra, transfers_outlive_their_communicator) {
  MPI_Comm copy = duplicate();
  const std::vector<int> sent(100000, rank);
  std::vector<int> received(sent.size(), -1);
  const int before = (rank + size - 1) % size;
  MPI_Request requests[2];
  OK(MPI_Irecv(received.data(), 100000, MPI_INT, before, 0, copy, &requests[0]));
  OK(MPI_Isend(sent.data(), 100000, MPI_INT, (rank + 1) % size, 0, copy, &requests[1]));
  const MPI_Comm freed = copy;
  OK(MPI_Comm_free(&copy));
  CHECK_CLASS(MPI_Barrier(freed), MPI_ERR_COMM);
  check_and_free(duplicate(), every(0));
  OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  CHECK(received == std::vector<int>(sent.size(), before));
}

MPI_CASE(intra, split_orders_by_key_and_then_by_rank) {
  check_and_free(split(rank % 2 == 0 ? 0 : INT_MAX, 7), every(rank % 2, 2));
  check_and_free(split(3, INT_MIN + size - rank), every(size - 1, -1));
  MPI_Comm rest = split(rank == 0 ? MPI_UNDEFINED : 0, 0);
  CHECK_EQ(rest == MPI_COMM_NULL, rank == 0);
  if (rank != 0) check_and_free(rest, every(1));
  CHECK_CLASS(MPI_Comm_split(MPI_COMM_WORLD, -5, 0, &rest), MPI_ERR_ARG);
}

MPI_CASE(intra, create_takes_disjoint_groups) {
  Ranks members = every(rank % 2, 2);
  std::reverse(members.begin(), members.end());
  MPI_Group group = group_of(members);
  MPI_Comm part = MPI_COMM_NULL;
  OK(MPI_Comm_create(MPI_COMM_WORLD, group, &part));
  OK(MPI_Group_free(&group));
  check_and_free(part, members);
  OK(MPI_Comm_create(MPI_COMM_WORLD, MPI_GROUP_EMPTY, &part));
  CHECK(part == MPI_COMM_NULL);
}

MPI_CASE(intra, create_refuses_outsiders_and_disagreement) {
  if (size == 1) return;
  MPI_Group group = group_of(every(0));
  MPI_Comm part = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Comm_create(MPI_COMM_SELF, group, &part), MPI_ERR_GROUP);
  CHECK_CLASS(MPI_Comm_create_group(MPI_COMM_SELF, group, 0, &part), MPI_ERR_GROUP);
  CHECK_CLASS(MPI_Comm_create(MPI_COMM_WORLD, rank == 1 ? MPI_GROUP_EMPTY : group, &part),
              rank == 1 ? MPI_SUCCESS : MPI_ERR_GROUP);
  CHECK(part == MPI_COMM_NULL);
  OK(MPI_Group_free(&group));
}

MPI_CASE(intra, create_group_needs_only_the_members) {
  int never = 0;
  MPI_Request wildcard = MPI_REQUEST_NULL;
  OK(MPI_Irecv(&never, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard));
  // Every pair that ends in rank 0, all with one tag, so that rank 0 hears of them out of order.
  for (int other = 1; other < size; ++other) {
    if (rank != 0 && rank != other) continue;
    MPI_Group group = group_of({other, 0});
    MPI_Comm pair = MPI_COMM_NULL;
    OK(MPI_Comm_create_group(MPI_COMM_WORLD, group, INT_MAX, &pair));
    OK(MPI_Group_free(&group));
    check_and_free(pair, {other, 0});
  }
  MPI_Comm none = MPI_COMM_WORLD;
  OK(MPI_Comm_create_group(MPI_COMM_WORLD, MPI_GROUP_EMPTY, 0, &none));
  CHECK(none == MPI_COMM_NULL);
  OK(MPI_Cancel(&wildcard));
  MPI_Status status;
  OK(MPI_Wait(&wildcard, &status));
  int cancelled = 0;
  OK(MPI_Test_cancelled(&status, &cancelled));
  CHECK(cancelled);
}

MPI_CASE(intra, idups_overlap_in_any_order) {
  constexpr int kCount = 40;
  MPI_Comm parents[] = {duplicate(), duplicate()};
  MPI_Comm copies[kCount];
  MPI_Request requests[kCount];
  for (int turn = 0; turn < kCount; ++turn) {
    const int index = turn ^ (rank % 2);
    OK(MPI_Comm_idup(parents[index % 2], &copies[index], &requests[index]));
  }
  check_and_free(duplicate(parents[0]), every(0));
  for (MPI_Comm& parent : parents) OK(MPI_Comm_free(&parent));
  for (int index = kCount - 1; index >= 0; --index) {
    OK(MPI_Wait(&requests[index], MPI_STATUS_IGNORE));
    check_and_free(copies[index], every(0));
  }
}

MPI_CASE(intra, idup_waits_for_nobody) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank > 0) OK(MPI_Recv(nullptr, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  OK(MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request));
  CHECK_EQ(rank_in(copy), rank);
  if (rank + 1 < size) {
    // The next rank has not begun, so this one cannot have finished.
    MPI_Comm too_early = MPI_COMM_NULL;
    CHECK_CLASS(MPI_Comm_dup(copy, &too_early), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Barrier(copy), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Send(nullptr, 0, MPI_INT, 0, 0, copy), MPI_ERR_COMM);
    OK(MPI_Ssend(nullptr, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD));
  }
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  check_and_free(copy, every(0));
}

MPI_CASE(intra, comparison) {
  int result = -1;
  OK(MPI_Comm_compare(MPI_COMM_WORLD, MPI_COMM_WORLD, &result));
  CHECK_EQ(result, MPI_IDENT);
  CHECK_EQ(compared_with_world(duplicate()), MPI_CONGRUENT);
  CHECK_EQ(compared_with_world(split(0, -rank)), size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
  CHECK_EQ(compared_with_world(split(rank % 2, 0)), size > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
}

MPI_CASE(intra, names) {
  CHECK(name_of(MPI_COMM_WORLD) == "MPI_COMM_WORLD");
  CHECK(name_of(MPI_COMM_SELF) == "MPI_COMM_SELF");
  CHECK(name_of(MPI_COMM_NULL) == "MPI_COMM_NULL");
  MPI_Comm copy = duplicate();
  CHECK(name_of(copy).empty());
  OK(MPI_Comm_set_name(copy, " {solver} %s  "));
  CHECK(name_of(copy) == " {solver} %s");
  OK(MPI_Comm_set_name(copy, std::string(1000, 'x').c_str()));
  CHECK(name_of(copy) == std::string(MPI_MAX_OBJECT_NAME - 1, 'x'));
  OK(MPI_Comm_free(&copy));
}

MPI_CASE(intra, hints_are_kept_but_not_inherited) {
  const char* const key = "mpi_assert_no_any_tag";
  MPI_Comm hinted = MPI_COMM_NULL;
  OK(MPI_Comm_dup_with_info(MPI_COMM_WORLD, Hint(key, "true").info(), &hinted));
  OK(MPI_Comm_set_info(hinted, Hint("unheard_of", "true").info()));
  CHECK(hint_of(hinted, key) == "true");
  CHECK(hint_of(hinted, "unheard_of") == "absent");
  CHECK(hint_of(hinted, "mpi_memory_alloc_kinds") == "mpi,system");

  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Comm_idup_with_info(hinted, Hint("mpi_assert_exact_length", "true").info(), &copy,
                             &request));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(hint_of(copy, key) == "false");
  CHECK(hint_of(copy, "mpi_assert_exact_length") == "true");
  OK(MPI_Comm_free(&copy));

  const char* const kinds = "mpi_assert_memory_alloc_kinds";
  OK(MPI_Comm_set_info(hinted, Hint(kinds, "cuda:device").info()));
  CHECK(hint_of(hinted, kinds) == "absent");
  OK(MPI_Comm_set_info(hinted, Hint(kinds, "system,mpi:alloc_mem").info()));
  CHECK(hint_of(hinted, kinds) == "system,mpi:alloc_mem");
  OK(MPI_Comm_free(&hinted));
}
