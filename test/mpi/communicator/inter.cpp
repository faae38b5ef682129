#include <netinet/in.h>
#include <sys/socket.h>

#include "mpi/communicator/checks.hpp"

using namespace test;

namespace {

// The even ranks against the odd ones.
Ranks own_side() { return every(rank % 2, 2); }
Ranks other_side() { return every(1 - rank % 2, 2); }

MPI_Comm own_half() {
  MPI_Comm half = MPI_COMM_NULL;
  OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half));
  return half;
}

// Each side is led by its last rank, and only the leaders name a peer communicator.
MPI_Comm make_inter() {
  MPI_Comm half = own_half();
  MPI_Comm inter = MPI_COMM_NULL;
  const bool leads = rank == own_side().back();
  OK(MPI_Intercomm_create(half, size_of(half) - 1, leads ? MPI_COMM_WORLD : MPI_COMM_NULL,
                          leads ? other_side().back() : -99, 5, &inter));
  OK(MPI_Comm_free(&half));
  return inter;
}

Ranks joined(Ranks first, const Ranks& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Ranks reversed(const Ranks& ranks) { return {ranks.rbegin(), ranks.rend()}; }

}  // namespace

MPI_CASE(inter, create_dup_and_idup) {
  MPI_Comm inter = make_inter();
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Comm_idup(inter, &copy, &request));
  check_and_free(duplicate(inter), own_side(), other_side());
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  int result = -1;
  OK(MPI_Comm_compare(inter, copy, &result));
  CHECK_EQ(result, MPI_CONGRUENT);
  MPI_Comm half = own_half();
  OK(MPI_Comm_compare(inter, half, &result));
  CHECK_EQ(result, MPI_UNEQUAL);
  OK(MPI_Comm_free(&half));
  check_and_free(inter, own_side(), other_side());
  check_and_free(copy, own_side(), other_side());
}

MPI_CASE(inter, merge_puts_the_high_group_last) {
  MPI_Comm inter = make_inter();
  MPI_Comm merged = MPI_COMM_NULL;
  for (const int high : {0, 1}) {
    OK(MPI_Intercomm_merge(inter, rank % 2 == high ? 7 : 0, &merged));
    check_and_free(merged, joined(every(1 - high, 2), every(high, 2)));
  }
  // With no preference, either order will do if both sides agree on it.
  OK(MPI_Intercomm_merge(inter, 1, &merged));
  const bool first = rank_in(merged) == rank / 2;
  check_and_free(merged,
                 first ? joined(own_side(), other_side()) : joined(other_side(), own_side()));
  CHECK_CLASS(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &merged), MPI_ERR_COMM);
  OK(MPI_Comm_free(&inter));
}

MPI_CASE(inter, split_pairs_the_colors_of_both_sides) {
  MPI_Comm inter = make_inter();
  MPI_Comm part = MPI_COMM_NULL;
  OK(MPI_Comm_split(inter, 0, -rank, &part));
  int result = -1;
  OK(MPI_Comm_compare(inter, part, &result));
  CHECK_EQ(result, size > 2 ? MPI_SIMILAR : MPI_CONGRUENT);
  check_and_free(part, reversed(own_side()), reversed(other_side()));
  OK(MPI_Comm_split(inter, rank / 2, 0, &part));
  const int partner = rank ^ 1;
  CHECK_EQ(part == MPI_COMM_NULL, partner == size);
  if (partner < size) check_and_free(part, {rank}, {partner});
  OK(MPI_Comm_free(&inter));
}

MPI_CASE(inter, create_takes_a_group_from_each_side) {
  MPI_Comm inter = make_inter();
  const Ranks evens = reversed(every(0, 2));
  MPI_Group group = group_of(rank % 2 == 0 ? evens : Ranks{1});
  MPI_Comm part = MPI_COMM_NULL;
  OK(MPI_Comm_create(inter, group, &part));
  if (rank % 2 == 0) {
    check_and_free(part, evens, {1});
  } else if (rank == 1) {
    check_and_free(part, {1}, evens);
  } else {
    CHECK(part == MPI_COMM_NULL);
  }
  OK(MPI_Comm_create(inter, rank % 2 == 0 ? group : MPI_GROUP_EMPTY, &part));
  CHECK(part == MPI_COMM_NULL);
  CHECK_CLASS(MPI_Comm_create_group(inter, group, 0, &part), MPI_ERR_COMM);
  OK(MPI_Group_free(&group));
  OK(MPI_Comm_free(&inter));
}

MPI_CASE(inter, leaders_may_meet_over_an_intercommunicator) {
  MPI_Comm bridge = make_inter();
  MPI_Comm half = own_half();
  MPI_Comm inter = MPI_COMM_NULL;
  OK(MPI_Intercomm_create(half, 0, bridge, 0, 0, &inter));
  check_and_free(inter, own_side(), other_side());
  OK(MPI_Comm_free(&half));
  OK(MPI_Comm_free(&bridge));
}

MPI_CASE(inter, from_groups) {
  MPI_Group local = group_of(own_side());
  MPI_Group remote = group_of(other_side());
  MPI_Comm inter = MPI_COMM_NULL;
  OK(MPI_Intercomm_create_from_groups(local, 0, remote, 0, "halves", MPI_INFO_NULL,
                                      MPI_ERRORS_RETURN, &inter));
  CHECK_CLASS(MPI_Send(nullptr, 0, MPI_INT, size, 0, inter), MPI_ERR_RANK);
  check_and_free(inter, own_side(), other_side());
  OK(MPI_Intercomm_create_from_groups(MPI_GROUP_EMPTY, 0, MPI_GROUP_EMPTY, 0, "nobody",
                                      MPI_INFO_NULL, MPI_ERRORS_RETURN, &inter));
  CHECK(inter == MPI_COMM_NULL);
  OK(MPI_Group_free(&local));
  OK(MPI_Group_free(&remote));
}

MPI_CASE(inter, every_member_hears_of_the_leaders_mistake) {
  MPI_Comm inter = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, size, 0, &inter),
              MPI_ERR_RANK);
  CHECK_CLASS(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 1, 0, &inter), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_NULL, 1, 0, &inter), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Intercomm_create(MPI_COMM_WORLD, size, MPI_COMM_WORLD, 0, 0, &inter),
              MPI_ERR_RANK);
}

// After all of the above.
MPI_CASE(inter, one_job_still_listens_on_loopback_alone) {
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    sockaddr_in address{};
    socklen_t length = sizeof address;
    if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &length) != 0) continue;
    CHECK(address.sin_family != AF_INET6);
    if (address.sin_family == AF_INET) CHECK_EQ(ntohl(address.sin_addr.s_addr), INADDR_LOOPBACK);
  }
}
