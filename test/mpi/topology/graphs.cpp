// The suite `graphs` needs four ranks.
#include "mpi/communicator/checks.hpp"

using namespace test;

namespace {

struct Neighbours {
  Ranks sources;
  std::vector<int> source_weights;
  Ranks destinations;
  std::vector<int> destination_weights;
  bool operator==(const Neighbours&) const = default;
};

// Frees the communicator.
Neighbours take_neighbours(MPI_Comm graph) {
  int in = 0;
  int out = 0;
  int weighted = 0;
  OK(MPI_Topo_test(graph, &in));
  CHECK_EQ(in, MPI_DIST_GRAPH);
  OK(MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted));
  Neighbours all{Ranks(in), Ranks(in * weighted), Ranks(out), Ranks(out * weighted)};
  OK(MPI_Dist_graph_neighbors(graph, in, all.sources.data(),
                              weighted != 0 ? all.source_weights.data() : MPI_UNWEIGHTED, out,
                              all.destinations.data(),
                              weighted != 0 ? all.destination_weights.data() : MPI_UNWEIGHTED));
  Ranks heard(in, MPI_PROC_NULL);
  OK(MPI_Neighbor_allgather(&rank, 1, MPI_INT, heard.data(), 1, MPI_INT, graph));
  CHECK(heard == all.sources);
  check_and_free(graph, every(0));
  return all;
}

}  // namespace

MPI_CASE(graphs, a_graph_keeps_loops_and_repeated_edges) {
  const std::vector<int> ends{3, 5, 5};
  const Ranks edges{1, 0, 1, 0, 0};
  MPI_Comm graph = MPI_COMM_WORLD;
  OK(MPI_Graph_create(MPI_COMM_WORLD, 3, ends.data(), edges.data(), 0, &graph));
  int answer = 0;
  OK(MPI_Graph_map(MPI_COMM_WORLD, 3, ends.data(), edges.data(), &answer));
  CHECK_EQ(answer, rank < 3 ? rank : MPI_UNDEFINED);
  CHECK_EQ(graph == MPI_COMM_NULL, rank == 3);
  if (rank == 3) return;
  int edge_count = 0;
  OK(MPI_Graphdims_get(graph, &answer, &edge_count));
  std::vector<int> ends_back(answer);
  Ranks edges_back(edge_count);
  OK(MPI_Graph_get(graph, answer, edge_count, ends_back.data(), edges_back.data()));
  CHECK(ends_back == ends && edges_back == edges);
  OK(MPI_Graph_neighbors_count(graph, 2, &answer));
  CHECK_EQ(answer, 0);
  Ranks first_two(3, -1);
  OK(MPI_Graph_neighbors(graph, 0, 2, first_two.data()));
  CHECK(first_two == (Ranks{1, 0, -1}));
  CHECK_CLASS(MPI_Graph_neighbors_count(graph, 3, &answer), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Cartdim_get(graph, &answer), MPI_ERR_TOPOLOGY);
  check_and_free(graph, {0, 1, 2});
}

MPI_CASE(graphs, empty_and_bad_graphs) {
  MPI_Comm graph = MPI_COMM_WORLD;
  OK(MPI_Graph_create(MPI_COMM_WORLD, 0, nullptr, nullptr, 0, &graph));
  CHECK(graph == MPI_COMM_NULL);
  const Ranks edges{1, 2};
  CHECK_CLASS(MPI_Graph_create(MPI_COMM_WORLD, 2, Ranks{2, 1}.data(), edges.data(), 0, &graph),
              MPI_ERR_ARG);
  CHECK_CLASS(MPI_Graph_create(MPI_COMM_WORLD, 2, Ranks{1, 2}.data(), edges.data(), 0, &graph),
              MPI_ERR_RANK);
  CHECK_CLASS(MPI_Graph_create(MPI_COMM_WORLD, 5, Ranks(5).data(), edges.data(), 0, &graph),
              MPI_ERR_ARG);
}

MPI_CASE(graphs, adjacent_lists_keep_their_order) {
  const Neighbours given{{(rank + 3) % 4, rank, (rank + 2) % 4},
                         {1, 0, 2},
                         {(rank + 2) % 4, (rank + 1) % 4, rank},
                         {2, 1, 0}};
  MPI_Comm graph = MPI_COMM_NULL;
  OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, given.sources.data(),
                                    given.source_weights.data(), 3, given.destinations.data(),
                                    given.destination_weights.data(), MPI_INFO_NULL, 0, &graph));
  CHECK(take_neighbours(graph) == given);
  const int one = 1;
  const int minus_one = -1;
  CHECK_CLASS(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &size, &one, 0, nullptr,
                                             MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &graph),
              MPI_ERR_RANK);
  CHECK_CLASS(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &one, &minus_one, 0, nullptr,
                                             MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &graph),
              MPI_ERR_ARG);
}

MPI_CASE(graphs, one_rank_may_give_every_edge) {
  const Ranks from{0, 1, 0};
  const std::vector<int> degrees{2, 1, 1};
  const Ranks to{1, 2, 1, 1};
  const std::vector<int> weights{10, 20, 30, 40};
  MPI_Comm graph = MPI_COMM_NULL;
  OK(MPI_Dist_graph_create(MPI_COMM_WORLD, rank == 3 ? 3 : 0, from.data(), degrees.data(),
                           to.data(), rank == 3 ? weights.data() : MPI_WEIGHTS_EMPTY, MPI_INFO_NULL,
                           0, &graph));
  const Neighbours expected[] = {{{}, {}, {1, 2, 1}, {10, 20, 40}},
                                 {{0, 1, 0}, {10, 30, 40}, {1}, {30}},
                                 {{0}, {20}, {}, {}},
                                 {}};
  CHECK(take_neighbours(graph) == expected[rank]);
}

MPI_CASE(graphs, the_null_process_keeps_its_place) {
  const int before = rank == 0 ? MPI_PROC_NULL : rank - 1;
  const int after = rank == 3 ? MPI_PROC_NULL : rank + 1;
  const Ranks both{before, after};
  MPI_Comm graph = MPI_COMM_NULL;
  OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, both.data(), MPI_UNWEIGHTED, 2, both.data(),
                                    MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph));
  CHECK(take_neighbours(graph) == (Neighbours{both, {}, both, {}}));

  const Ranks from{MPI_PROC_NULL, 0, 1, 2, 3};
  const Ranks to{0, 1, 2, 3, MPI_PROC_NULL};
  OK(MPI_Dist_graph_create(MPI_COMM_WORLD, rank == 2 ? 5 : 0, from.data(), Ranks(5, 1).data(),
                           to.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph));
  CHECK(take_neighbours(graph) == (Neighbours{{before}, {}, {after}, {}}));

  const Ranks ends{2, 4, 6, 8};
  const Ranks edges{MPI_PROC_NULL, 1, 0, 2, 1, 3, 2, MPI_PROC_NULL};
  OK(MPI_Graph_create(MPI_COMM_WORLD, 4, ends.data(), edges.data(), 0, &graph));
  Ranks heard(2, MPI_PROC_NULL);
  OK(MPI_Neighbor_allgather(&rank, 1, MPI_INT, heard.data(), 1, MPI_INT, graph));
  CHECK(heard == both);
  check_and_free(graph, every(0));
}

MPI_CASE(graphs, each_rank_may_give_edges_of_others) {
  const int from = (rank + 1) % 4;
  const int to = (rank + 2) % 4;
  const int degree = 1;
  MPI_Comm graph = MPI_COMM_NULL;
  OK(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &from, &degree, &to, MPI_UNWEIGHTED, MPI_INFO_NULL, 1,
                           &graph));
  CHECK(take_neighbours(graph) == (Neighbours{{(rank + 3) % 4}, {}, {(rank + 1) % 4}, {}}));
}

// Every rank gives an edge between every two, so ends travel every distance. Weights tell givers.
MPI_CASE(any_size, neighbours_are_listed_by_who_gave_the_edge) {
  const Ranks from = every(0);
  const std::vector<int> degrees(size, size);
  Ranks to;
  Neighbours expected;
  for (int giver = 0; giver < size; ++giver) {
    to.insert(to.end(), from.begin(), from.end());
    expected.source_weights.insert(expected.source_weights.end(), size, giver);
  }
  expected.sources = expected.destinations = to;
  expected.destination_weights = expected.source_weights;
  MPI_Comm graph = MPI_COMM_NULL;
  OK(MPI_Dist_graph_create(MPI_COMM_WORLD, size, from.data(), degrees.data(), to.data(),
                           std::vector<int>(to.size(), rank).data(), MPI_INFO_NULL, 0, &graph));
  CHECK(take_neighbours(graph) == expected);
}
