#include "gpu/shim/spans.hpp"

namespace shim {

MPI_Count extent_of(MPI_Datatype type) {
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  if (type != MPI_DATATYPE_NULL) PMPI_Type_get_extent_c(type, &lower, &extent);
  return extent;
}

Span block(MPI_Count count, MPI_Datatype type, MPI_Count times) {
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  if (count <= 0 || times <= 0 || count > INT32_MAX || type == MPI_DATATYPE_NULL) return {};
  if (PMPI_Type_get_true_extent_c(type, &lower, &extent) != MPI_SUCCESS) return {};
  const Span first{lower, lower + extent};
  return first.with(first.shifted((count * times - 1) * extent_of(type)));
}

Role::Role(MPI_Comm comm, int root) {
  int inter = 0;
  if (comm == MPI_COMM_NULL || PMPI_Comm_test_inter(comm, &inter) != MPI_SUCCESS) return;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &members);
  peers = members;
  if (inter != 0) PMPI_Comm_remote_size(comm, &peers);
  is_root = root == (inter != 0 ? MPI_ROOT : rank);
  faces_root = root >= 0;

  int topology = MPI_UNDEFINED;
  int other = 0;
  PMPI_Topo_test(comm, &topology);
  if (topology == MPI_DIST_GRAPH) {
    PMPI_Dist_graph_neighbors_count(comm, &indegree, &outdegree, &other);
  } else if (topology == MPI_GRAPH) {
    PMPI_Graph_neighbors_count(comm, rank, &other);
    indegree = outdegree = other;
  } else if (topology == MPI_CART) {
    PMPI_Cartdim_get(comm, &other);
    indegree = outdegree = 2 * other;
  }
}

}  // namespace shim
