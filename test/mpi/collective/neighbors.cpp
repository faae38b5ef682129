// The neighbourhood collectives.
#include <numeric>

#include "mpi/collective/trials.hpp"

namespace {

using test::Form;
using test::rank;
using test::size;

struct Source {
  int rank;
  int block;  // which of its blocks it sends here
};

int value(int from, int block, const test::Trial& trial) {
  return static_cast<int>(trial.salt) * 10000 + from * 100 + block;
}

// Every collective, with blocks of one int. The v and w forms store them in reverse.
void check_all(MPI_Comm comm, const std::vector<Source>& sources, int out_degree, Form form) {
  test::Trial trial;
  trial.comm = comm;
  trial.form = form;
  const int in_degree = static_cast<int>(sources.size());
  std::vector<int> out(out_degree + 1);
  std::vector<int> in(in_degree);
  const auto fill = [&] {
    for (int block = 0; block <= out_degree; ++block) out[block] = value(rank, block, trial);
    in.assign(in_degree, -1);
  };
  const auto checker = [&](bool one_for_all, bool reversed) {
    return [&, one_for_all, reversed] {
      for (int index = 0; index < in_degree; ++index) {
        const auto [from, block] = sources[index];
        CHECK_EQ(in[reversed ? in_degree - 1 - index : index],
                 from == MPI_PROC_NULL ? -1 : value(from, one_for_all ? 0 : block, trial));
      }
    };
  };

  const std::vector<int> ones(in_degree + out_degree, 1);
  const std::vector<MPI_Datatype> types(ones.size(), MPI_INT);
  std::vector<int> forward(out_degree);
  std::vector<int> backward(in_degree);
  std::iota(forward.begin(), forward.end(), 0);
  std::iota(backward.rbegin(), backward.rend(), 0);
  const auto in_bytes = [](const std::vector<int>& places) {
    std::vector<MPI_Aint> bytes(places.begin(), places.end());
    for (MPI_Aint& place : bytes) place *= sizeof(int);
    return bytes;
  };

  trial.run(fill, checker(true, false), MPI_Neighbor_allgather, MPI_Ineighbor_allgather,
            MPI_Neighbor_allgather_init, out.data(), 1, MPI_INT, in.data(), 1, MPI_INT);
  trial.run(fill, checker(true, true), MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv,
            MPI_Neighbor_allgatherv_init, out.data(), 1, MPI_INT, in.data(), ones.data(),
            backward.data(), MPI_INT);
  trial.run(fill, checker(false, false), MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall,
            MPI_Neighbor_alltoall_init, out.data(), 1, MPI_INT, in.data(), 1, MPI_INT);
  trial.run(fill, checker(false, true), MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv,
            MPI_Neighbor_alltoallv_init, out.data(), ones.data(), forward.data(), MPI_INT,
            in.data(), ones.data(), backward.data(), MPI_INT);
  trial.run(fill, checker(false, true), MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw,
            MPI_Neighbor_alltoallw_init, out.data(), ones.data(), in_bytes(forward).data(),
            types.data(), in.data(), ones.data(), in_bytes(backward).data(), types.data());
}

void check_and_free(MPI_Comm comm, const std::vector<Source>& sources, int out_degree) {
  for (const Form form : {Form::blocking, Form::nonblocking, Form::persistent}) {
    check_all(comm, sources, out_degree, form);
  }
  OK(MPI_Comm_free(&comm));
}

}  // namespace

MPI_CASE(single_algorithm, cartesian_neighbors_with_short_dimensions) {
  const int two = size % 2 == 0 ? 2 : 1;
  const int extents[] = {1, two, size / two, 1};
  for (const int pattern : {0b0000, 0b1111, 0b0011, 0b1100}) {
    const int periodic[] = {pattern & 1, pattern & 2, pattern & 4, pattern & 8};
    MPI_Comm grid = MPI_COMM_NULL;
    OK(MPI_Cart_create(MPI_COMM_WORLD, 4, extents, periodic, 0, &grid));
    std::vector<Source> sources;
    for (int axis = 0; axis < 4; ++axis) {
      int below = 0;
      int above = 0;
      OK(MPI_Cart_shift(grid, axis, 1, &below, &above));
      sources.push_back({below, 2 * axis + 1});
      sources.push_back({above, 2 * axis});
    }
    check_and_free(grid, sources, 8);
  }
}

MPI_CASE(single_algorithm, graph_neighbors_with_repeated_edges) {
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  const int from[] = {previous, rank, previous};
  const int to[] = {next, rank, next};
  MPI_Comm graph = MPI_COMM_NULL;
  OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, from, MPI_UNWEIGHTED, 3, to, MPI_UNWEIGHTED,
                                    MPI_INFO_NULL, 0, &graph));
  check_and_free(graph, {{previous, 0}, {rank, 1}, {previous, 2}}, 3);
}

MPI_CASE(single_algorithm, graph_neighbors_of_a_star) {
  std::vector<int> leaves(size);
  std::iota(leaves.begin(), leaves.end(), 1);
  const int centre = 0;
  const int out_degree = rank == centre ? size - 1 : 0;
  std::vector<Source> sources;
  if (rank != centre) sources.push_back({centre, rank - 1});
  MPI_Comm graph = MPI_COMM_NULL;
  OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, static_cast<int>(sources.size()), &centre,
                                    MPI_UNWEIGHTED, out_degree, leaves.data(), MPI_UNWEIGHTED,
                                    MPI_INFO_NULL, 0, &graph));
  check_and_free(graph, sources, out_degree);
}
