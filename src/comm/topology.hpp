// A communicator's virtual topology, as this process sees it. It never changes, so duplicates of
// the communicator share it.
#pragma once

#include <tern/mpi_defs.h>

#include <vector>

#include "util/counted.hpp"

namespace tern {

class Topology : public Counted {
 public:
  explicit Topology(int kind) noexcept : kind(kind) {}

  const int kind;  // MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH, which names the derived class

  // This process's neighbours, in the order of a neighbourhood collective's blocks. A rank may
  // repeat: the k-th block sent to it is then the k-th that it receives from here. The block of
  // MPI_PROC_NULL is left alone.
  //
  // A Cartesian topology has the lower and then the upper neighbour of each dimension in both
  // lists, with MPI_PROC_NULL beyond an edge. There, block b arrives as the neighbour's block
  // b ^ 1, even where both neighbours are one process.
  std::vector<int> sources;
  std::vector<int> destinations;
};

class Cartesian : public Topology {
 public:
  struct Axis {
    int extent;
    bool periodic;
  };

  Cartesian() noexcept : Topology(MPI_CART) {}

  std::vector<Axis> axes;  // ranks run fastest along the last
};

class Graph : public Topology {
 public:
  Graph() noexcept : Topology(MPI_GRAPH) {}

  std::vector<int> ends;  // by node: where its neighbours end in `edges`
  std::vector<int> edges;
};

class DistributedGraph : public Topology {
 public:
  DistributedGraph() noexcept : Topology(MPI_DIST_GRAPH) {}

  bool weighted = false;
  std::vector<int> source_weights;  // empty unless weighted
  std::vector<int> destination_weights;
};

}  // namespace tern
