#include <algorithm>
#include <climits>
#include <functional>

#include "mpi/communicator/checks.hpp"

using namespace test;

namespace {

using Numbers = std::vector<int>;

MPI_Comm make_grid(const Numbers& extents, const Numbers& periodic) {
  MPI_Comm grid = MPI_COMM_WORLD;
  OK(MPI_Cart_create(MPI_COMM_WORLD, static_cast<int>(extents.size()), extents.data(),
                     periodic.data(), 1, &grid));
  return grid;
}

void check_shape(MPI_Comm grid, const Numbers& extents, const Numbers& periodic,
                 const Numbers& place) {
  int count = -1;
  OK(MPI_Topo_test(grid, &count));
  CHECK_EQ(count, MPI_CART);
  OK(MPI_Cartdim_get(grid, &count));
  std::vector<Numbers> answers(3, Numbers(count));
  OK(MPI_Cart_get(grid, count, answers[0].data(), answers[1].data(), answers[2].data()));
  CHECK(answers == (std::vector{extents, periodic, place}));
}

Ranks shift(MPI_Comm grid, int axis, int distance) {
  int source = 0;
  int destination = 0;
  OK(MPI_Cart_shift(grid, axis, distance, &source, &destination));
  return {source, destination};
}

Numbers dims(int nodes, Numbers given) {
  OK(MPI_Dims_create(nodes, static_cast<int>(given.size()), given.data()));
  return given;
}

// The least difference between the largest and the smallest of `count` factors, by trying all.
// NOLINTNEXTLINE(misc-no-recursion)
int least_spread(int product, int count, int smallest = INT_MAX, int largest = 0) {
  if (count == 0) return product == 1 ? largest - smallest : INT_MAX;
  int least = INT_MAX;
  for (int factor = std::max(largest, 1); factor <= product; ++factor) {
    if (product % factor != 0) continue;
    least = std::min(least,
                     least_spread(product / factor, count - 1, std::min(smallest, factor), factor));
  }
  return least;
}

}  // namespace

// This suite needs six ranks.

MPI_CASE(cartesian, coordinates_run_fastest_along_the_last_axis) {
  MPI_Comm grid = make_grid({2, 3}, {0, 5});
  MPI_Comm copy = duplicate(grid);
  OK(MPI_Comm_free(&grid));
  check_shape(copy, {2, 3}, {0, 1}, {rank / 3, rank % 3});
  Numbers place(2);
  OK(MPI_Cart_coords(copy, 5, 2, place.data()));
  CHECK(place == (Numbers{1, 2}));
  int found = -1;
  OK(MPI_Cart_rank(copy, Numbers{1, -5}.data(), &found));
  CHECK_EQ(found, 4);
  CHECK_CLASS(MPI_Cart_rank(copy, Numbers{2, 0}.data(), &found), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Cart_coords(copy, 6, 2, place.data()), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Cart_coords(copy, 0, 1, place.data()), MPI_ERR_ARG);
  check_and_free(copy, every(0));
}

MPI_CASE(cartesian, shifts_wrap_or_fall_off) {
  MPI_Comm grid = make_grid({2, 3}, {0, 1});
  const int row = rank / 3 * 3;
  CHECK(shift(grid, 0, 1) ==
        (rank < 3 ? Ranks{MPI_PROC_NULL, rank + 3} : Ranks{rank - 3, MPI_PROC_NULL}));
  CHECK(shift(grid, 0, 0) == (Ranks{rank, rank}));
  CHECK(shift(grid, 0, INT_MAX) == (Ranks{MPI_PROC_NULL, MPI_PROC_NULL}));
  // INT_MIN is 1 more than a multiple of 3.
  CHECK(shift(grid, 1, INT_MIN) == (Ranks{row + (rank + 2) % 3, row + (rank + 1) % 3}));
  int ends[2];
  CHECK_CLASS(MPI_Cart_shift(grid, 2, 1, &ends[0], &ends[1]), MPI_ERR_ARG);

  Ranks heard(4, MPI_PROC_NULL);
  OK(MPI_Neighbor_allgather(&rank, 1, MPI_INT, heard.data(), 1, MPI_INT, grid));
  const Ranks vertical = shift(grid, 0, 1);
  const Ranks horizontal = shift(grid, 1, 1);
  CHECK(heard == (Ranks{vertical[0], vertical[1], horizontal[0], horizontal[1]}));
  OK(MPI_Comm_free(&grid));
}

MPI_CASE(cartesian, subgrids) {
  MPI_Comm grid = make_grid({2, 1, 3}, {1, 0, 0});
  MPI_Comm part = MPI_COMM_NULL;
  OK(MPI_Cart_sub(grid, Numbers{1, 1, 0}.data(), &part));
  check_shape(part, {2, 1}, {1, 0}, {rank / 3, 0});
  check_and_free(part, every(rank % 3, 3));
  OK(MPI_Cart_sub(grid, Numbers{0, 0, 0}.data(), &part));
  check_shape(part, {}, {}, {});
  check_and_free(part, {rank});
  OK(MPI_Comm_free(&grid));
}

MPI_CASE(cartesian, spare_ranks_are_left_out) {
  for (const Numbers& extents : {Numbers{2, 2}, Numbers{}}) {
    const int count = extents.empty() ? 1 : 4;
    MPI_Comm grid = make_grid(extents, extents);
    int mapped = 0;
    OK(MPI_Cart_map(MPI_COMM_WORLD, static_cast<int>(extents.size()), extents.data(),
                    extents.data(), &mapped));
    CHECK_EQ(mapped, rank < count ? rank : MPI_UNDEFINED);
    CHECK_EQ(grid == MPI_COMM_NULL, rank >= count);
    if (rank < count) check_and_free(grid, every(0, 1, count));
  }
}

MPI_CASE(cartesian, bad_grids_are_refused) {
  MPI_Comm grid = MPI_COMM_NULL;
  for (const Numbers& extents : {Numbers{7, 1}, Numbers{65536, 65536}}) {
    CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 2, extents.data(), extents.data(), 0, &grid),
                MPI_ERR_ARG);
  }
  const Numbers negative{-2, -3};
  CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 2, negative.data(), negative.data(), 0, &grid),
              MPI_ERR_DIMS);
  int answer = 0;
  CHECK_CLASS(MPI_Cartdim_get(MPI_COMM_WORLD, &answer), MPI_ERR_TOPOLOGY);
  OK(MPI_Topo_test(MPI_COMM_WORLD, &answer));
  CHECK_EQ(answer, MPI_UNDEFINED);
}

MPI_CASE(dims, examples) {
  CHECK(dims(6, {0, 0}) == (Numbers{3, 2}));
  CHECK(dims(72, {0, 0}) == (Numbers{9, 8}));
  CHECK(dims(24, {0, 3, 0}) == (Numbers{4, 3, 2}));
  CHECK(dims(6, {2, 3}) == (Numbers{2, 3}));
  CHECK(dims(1, {}).empty());
  CHECK(dims(INT_MAX, {0, 0, 0}) == (Numbers{INT_MAX, 1, 1}));
  CHECK(dims(1 << 30, Numbers(30)) == Numbers(30, 2));
  CHECK(dims(43 * 14 * 9 * 8 * 8, Numbers(5)) == (Numbers{43, 14, 9, 8, 8}));
  CHECK_EQ(dims(4, Numbers(100000)).back(), 1);
  for (Numbers given : {Numbers{0, 4}, Numbers{2, 2}, Numbers{1, 3}, Numbers{-1, 0}}) {
    CHECK_CLASS(MPI_Dims_create(6, 2, given.data()), MPI_ERR_DIMS);
  }
  CHECK_CLASS(MPI_Dims_create(0, 1, Numbers{0}.data()), MPI_ERR_ARG);
}

MPI_CASE(dims, no_choice_is_better_balanced) {
  for (int nodes = 1; nodes <= 1500; ++nodes) {
    for (int count = 1; count <= 5; ++count) {
      const Numbers found = dims(nodes, Numbers(count));
      CHECK(std::is_sorted(found.rbegin(), found.rend()));
      CHECK_EQ(std::reduce(found.begin(), found.end(), 1, std::multiplies()), nodes);
      CHECK_EQ(found.front() - found.back(), least_spread(nodes, count));
    }
  }
}

MPI_CASE(dims, the_int_with_most_divisors) {
  constexpr int kNodes = 2095133040;
  for (int count = 1; count <= 40; ++count) {
    const Numbers found = dims(kNodes, Numbers(count));
    CHECK_EQ(std::reduce(found.begin(), found.end(), 1, std::multiplies()), kNodes);
  }
}
