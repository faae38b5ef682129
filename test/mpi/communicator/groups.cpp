#include <climits>

#include "mpi/communicator/checks.hpp"

using namespace test;

namespace {

Ranks combined(int (*operation)(MPI_Group, MPI_Group, MPI_Group*), const Ranks& one,
               const Ranks& other) {
  MPI_Group first = group_of(one);
  MPI_Group second = group_of(other);
  MPI_Group result = MPI_GROUP_NULL;
  OK(operation(first, second, &result));
  OK(MPI_Group_free(&first));
  OK(MPI_Group_free(&second));
  return take_members(result);
}

int compared(const Ranks& one, const Ranks& other) {
  MPI_Group first = group_of(one);
  MPI_Group second = group_of(other);
  int result = -1;
  OK(MPI_Group_compare(first, second, &result));
  OK(MPI_Group_free(&first));
  OK(MPI_Group_free(&second));
  return result;
}

}  // namespace

// This suite needs six ranks.

MPI_CASE(groups, set_operations_keep_the_order_of_the_first) {
  CHECK(combined(MPI_Group_union, {4, 0, 1}, {5, 1, 2}) == (Ranks{4, 0, 1, 5, 2}));
  CHECK(combined(MPI_Group_intersection, {4, 0, 1}, {1, 2, 4}) == (Ranks{4, 1}));
  CHECK(combined(MPI_Group_difference, {4, 0, 1}, {0, 2}) == (Ranks{4, 1}));
  CHECK(combined(MPI_Group_union, {}, {3, 1}) == (Ranks{3, 1}));
  CHECK(combined(MPI_Group_union, {}, {}).empty());
  CHECK(combined(MPI_Group_intersection, {0, 2}, {1, 3}).empty());
}

MPI_CASE(groups, comparison) {
  CHECK_EQ(compared({0, 2, 4}, {0, 2, 4}), MPI_IDENT);
  CHECK_EQ(compared({0, 2, 4}, {4, 0, 2}), MPI_SIMILAR);
  CHECK_EQ(compared({0, 2, 4}, {2, 0, 5}), MPI_UNEQUAL);
  CHECK_EQ(compared({0, 2}, {0, 2, 4}), MPI_UNEQUAL);
  CHECK_EQ(compared({}, {}), MPI_IDENT);
}

MPI_CASE(groups, exclusion_and_ranges) {
  MPI_Group whole = group_of({5, 4, 3, 2, 1, 0});
  MPI_Group part = MPI_GROUP_NULL;
  const int dropped[] = {4, 0};
  OK(MPI_Group_excl(whole, 2, dropped, &part));
  CHECK(take_members(part) == (Ranks{4, 3, 2, 0}));
  int ranges[][3] = {{5, 0, -2}, {0, 1, INT_MAX}, {2, 2, INT_MIN}};
  OK(MPI_Group_range_incl(whole, 3, ranges, &part));
  CHECK(take_members(part) == (Ranks{0, 2, 4, 5, 3}));
  OK(MPI_Group_range_excl(whole, 3, ranges, &part));
  CHECK(take_members(part) == Ranks{1});
  int past_the_end[][3] = {{1, 6, 2}};  // every rank that it names is valid
  OK(MPI_Group_range_incl(whole, 1, past_the_end, &part));
  CHECK(take_members(part) == (Ranks{4, 2, 0}));
  OK(MPI_Group_incl(whole, 0, nullptr, &part));
  CHECK(part == MPI_GROUP_EMPTY);
  OK(MPI_Group_free(&part));
  CHECK(part == MPI_GROUP_NULL);
  OK(MPI_Group_free(&whole));
}

MPI_CASE(groups, ranks_and_translation) {
  MPI_Group from = group_of({3, 1, 4});
  MPI_Group to = group_of({4, 3});
  int own = 0;
  OK(MPI_Group_rank(to, &own));
  CHECK_EQ(own, rank == 4 ? 0 : rank == 3 ? 1 : MPI_UNDEFINED);
  const Ranks asked{0, 1, MPI_PROC_NULL, 2, 0};
  Ranks answers(5);
  OK(MPI_Group_translate_ranks(from, 5, asked.data(), to, answers.data()));
  CHECK(answers == (Ranks{1, MPI_UNDEFINED, MPI_PROC_NULL, 0, 1}));
  CHECK_CLASS(MPI_Group_translate_ranks(to, 5, asked.data(), from, answers.data()), MPI_ERR_RANK);
  OK(MPI_Group_free(&from));
  OK(MPI_Group_free(&to));
}

MPI_CASE(groups, bad_ranks_are_refused) {
  MPI_Group whole = group_of(every(0));
  MPI_Group part = MPI_GROUP_NULL;
  for (const Ranks& ranks : {Ranks{0, 6}, Ranks{-1, 0}, Ranks{2, 2}}) {
    CHECK_CLASS(MPI_Group_incl(whole, 2, ranks.data(), &part), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_excl(whole, 2, ranks.data(), &part), MPI_ERR_RANK);
  }
  int ranges[][3] = {{0, 3, 0}, {3, 0, 1}, {0, INT_MAX, 1}, {0, 4, 2}, {4, 5, 1}};
  CHECK_CLASS(MPI_Group_range_incl(whole, 1, &ranges[0], &part), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Group_range_incl(whole, 1, &ranges[1], &part), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Group_range_incl(whole, 1, &ranges[2], &part), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Group_range_excl(whole, 2, &ranges[3], &part), MPI_ERR_RANK);
  const MPI_Group freed = whole;
  OK(MPI_Group_free(&whole));
  int count = 0;
  CHECK_CLASS(MPI_Group_size(freed, &count), MPI_ERR_GROUP);
}
