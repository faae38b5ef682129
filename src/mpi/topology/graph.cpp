// Graph topologies, in which every process holds the whole graph.
#include "api/topology.hpp"
#include "mpi/topology/common.hpp"

namespace tern::mpi {
namespace {

const Graph& graph_of(const Comm& comm) {
  return static_cast<const Graph&>(topology_of(comm, MPI_GRAPH));
}

std::span<const int> neighbours_of(const Graph& graph, int node) {
  const int start = node == 0 ? 0 : graph.ends[node - 1];
  return std::span(graph.edges).subspan(start, graph.ends[node] - start);
}

std::span<const int> checked_neighbours(const Comm& comm, int rank) {
  const Graph& graph = graph_of(comm);
  check_rank(rank, comm, "rank");
  return neighbours_of(graph, rank);
}

std::vector<int> checked_edges(int nodes, const int* index, const int* edges) {
  int count = 0;
  for (int node = 0; node < nodes; ++node) {
    if (index[node] < count) {
      fail(MPI_ERR_ARG, "index[{}] is {}, after {}; it must be a running total of the degrees",
           node, index[node], count);
    }
    count = index[node];
  }
  return checked_neighbour_list(edges, count, nodes, "edges");
}

}  // namespace

void graph_create(Comm& comm_old, int nnodes, const int* index, const int* edges, bool /*reorder*/,
                  Ref<Comm>& comm_graph) {
  std::vector<int> all_edges = checked_edges(nnodes, index, edges);
  comm_graph = leading_ranks(comm_old, nnodes);
  if (!comm_graph) return;
  const auto graph = make_ref<Graph>();
  graph->ends.assign(index, index + nnodes);
  graph->edges = std::move(all_edges);
  const std::span<const int> neighbours = neighbours_of(*graph, comm_graph->rank());
  graph->sources.assign(neighbours.begin(), neighbours.end());
  graph->destinations = graph->sources;
  comm_graph->topology = graph;
}

void graph_map(Comm& comm, int nnodes, const int* index, const int* edges, int& newrank) {
  checked_edges(nnodes, index, edges);
  newrank = mapped_rank(comm, nnodes);
}

void graphdims_get(Comm& comm, int& nnodes, int& nedges) {
  nnodes = static_cast<int>(graph_of(comm).ends.size());
  nedges = graph_of(comm).ends.back();
}

void graph_get(Comm& comm, int maxindex, int maxedges, int* index, int* edges) {
  copy_at_most(graph_of(comm).ends, maxindex, index);
  copy_at_most(graph_of(comm).edges, maxedges, edges);
}

void graph_neighbors_count(Comm& comm, int rank, int& nneighbors) {
  nneighbors = static_cast<int>(checked_neighbours(comm, rank).size());
}

void graph_neighbors(Comm& comm, int rank, int maxneighbors, int* neighbors) {
  copy_at_most(checked_neighbours(comm, rank), maxneighbors, neighbors);
}

}  // namespace tern::mpi
