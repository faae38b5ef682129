// Distributed graphs, in which a process holds only the edges that touch it.
#include <algorithm>
#include <numeric>

#include "api/topology.hpp"
#include "coll/coll.hpp"
#include "mpi/communicator/construct.hpp"
#include "mpi/communicator/hints.hpp"
#include "mpi/topology/common.hpp"
#include "util/bytes.hpp"

namespace tern::mpi {
namespace {

// An edge, as the process at one of its ends is told of it.
struct End {
  int owner;
  int giver;
  int neighbour;
  int weight;
  int outgoing;
};

const DistributedGraph& distributed_graph_of(const Comm& comm) {
  return static_cast<const DistributedGraph&>(topology_of(comm, MPI_DIST_GRAPH));
}

std::vector<int> checked_weights(const int* weights, Count count, const char* argument) {
  if (count > 0 && (weights == MPI_WEIGHTS_EMPTY || weights == MPI_UNWEIGHTED)) {
    fail(MPI_ERR_ARG, "{} has no weights for its {} edges; give them, or MPI_UNWEIGHTED throughout",
         argument, count);
  }
  check_array(weights, count, argument);
  for (Count index = 0; index < count; ++index) {
    if (weights[index] >= 0) continue;
    fail(MPI_ERR_ARG, "{}[{}] is {}; it must be at least 0", argument, index, weights[index]);
  }
  return {weights, weights + count};
}

// Gives the ends that this process owns, ordered by who gave them. Both ends of a repeated edge
// therefore see its copies in one order.
//
// An end travels one bit of its distance in each round. So a process talks to log p others, and
// holds nothing for each rank.
std::vector<End> deliver(Comm& comm, std::vector<End> held) {
  for (int bit = 1; bit < comm.size(); bit *= 2) {
    ByteWriter leaving;
    for (const End& end : std::exchange(held, {})) {
      const int distance = (end.owner - comm.rank() + comm.size()) % comm.size();
      if ((distance & bit) != 0) {
        leaving.put(end);
      } else {
        held.push_back(end);
      }
    }
    const std::string arrived = coll::shift(comm, leaving.bytes(), bit);
    for (ByteReader reader(arrived); !reader.finished();) held.push_back(reader.get<End>());
  }
  std::stable_sort(held.begin(), held.end(),
                   [](const End& one, const End& other) { return one.giver < other.giver; });
  return held;
}

Ref<Comm> with_graph(Comm& parent, const Ref<DistributedGraph>& graph, const Info* info) {
  Ref<Comm> comm = clone(parent);
  comm->topology = graph;
  apply_hints(*comm, info);
  return comm;
}

void copy_weights(const std::vector<int>& weights, int room, int* to, const char* argument) {
  if (to == MPI_UNWEIGHTED || to == MPI_WEIGHTS_EMPTY || weights.empty()) return;
  check_array(to, room, argument);
  copy_at_most(weights, room, to);
}

}  // namespace

void dist_graph_create(Comm& comm_old, int n, const int* sources, const int* degrees,
                       const int* destinations, const int* weights, const Info* info,
                       bool /*reorder*/, Ref<Comm>& comm_dist_graph) {
  check_intracommunicator(comm_old, "comm_old");
  const auto graph = make_ref<DistributedGraph>();
  graph->weighted = weights != MPI_UNWEIGHTED;
  const Count edges = std::reduce(degrees, degrees + n, Count{0});
  const std::vector<int> from = checked_neighbour_list(sources, n, comm_old.size(), "sources");
  const std::vector<int> to =
      checked_neighbour_list(destinations, edges, comm_old.size(), "destinations");
  const std::vector<int> weight =
      graph->weighted ? checked_weights(weights, edges, "weights") : std::vector<int>(edges, 1);

  std::vector<End> given;
  Count edge = 0;
  for (int node = 0; node < n; ++node) {
    for (const Count end = edge + degrees[node]; edge < end; ++edge) {
      given.push_back({from[node], comm_old.rank(), to[edge], weight[edge], 1});
      given.push_back({to[edge], comm_old.rank(), from[node], weight[edge], 0});
    }
  }
  std::erase_if(given, [](const End& end) { return end.owner == MPI_PROC_NULL; });
  for (const End& end : deliver(comm_old, std::move(given))) {
    (end.outgoing != 0 ? graph->destinations : graph->sources).push_back(end.neighbour);
    if (!graph->weighted) continue;
    (end.outgoing != 0 ? graph->destination_weights : graph->source_weights).push_back(end.weight);
  }
  comm_dist_graph = with_graph(comm_old, graph, info);
}

void dist_graph_create_adjacent(Comm& comm_old, int indegree, const int* sources,
                                const int* sourceweights, int outdegree, const int* destinations,
                                const int* destweights, const Info* info, bool /*reorder*/,
                                Ref<Comm>& comm_dist_graph) {
  check_intracommunicator(comm_old, "comm_old");
  const auto graph = make_ref<DistributedGraph>();
  graph->sources = checked_neighbour_list(sources, indegree, comm_old.size(), "sources");
  graph->destinations =
      checked_neighbour_list(destinations, outdegree, comm_old.size(), "destinations");
  // What stands for the weights of no edges counts only if there are no edges at all.
  const bool isolated = indegree == 0 && outdegree == 0;
  graph->weighted = (sourceweights != MPI_UNWEIGHTED && (indegree > 0 || isolated)) ||
                    (destweights != MPI_UNWEIGHTED && (outdegree > 0 || isolated));
  if (graph->weighted) {
    graph->source_weights = checked_weights(sourceweights, indegree, "sourceweights");
    graph->destination_weights = checked_weights(destweights, outdegree, "destweights");
  }
  comm_dist_graph = with_graph(comm_old, graph, info);
}

void dist_graph_neighbors_count(Comm& comm, int& indegree, int& outdegree, bool& weighted) {
  const DistributedGraph& graph = distributed_graph_of(comm);
  indegree = static_cast<int>(graph.sources.size());
  outdegree = static_cast<int>(graph.destinations.size());
  weighted = graph.weighted;
}

void dist_graph_neighbors(Comm& comm, int maxindegree, int* sources, int* sourceweights,
                          int maxoutdegree, int* destinations, int* destweights) {
  const DistributedGraph& graph = distributed_graph_of(comm);
  copy_at_most(graph.sources, maxindegree, sources);
  copy_at_most(graph.destinations, maxoutdegree, destinations);
  copy_weights(graph.source_weights, maxindegree, sourceweights, "sourceweights");
  copy_weights(graph.destination_weights, maxoutdegree, destweights, "destweights");
}

}  // namespace tern::mpi
