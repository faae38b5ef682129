// Runs as four ranks on one node, with hwloc describing two packages of one CPU each.
#include <sched.h>

#include "mpi/communicator/checks.hpp"

using namespace test;

namespace {

constexpr const char* kResource = "mpi_hw_resource_type";

// Skips the test where those CPUs cannot be used.
void bind_to(const Ranks& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  if (sched_setaffinity(0, sizeof set, &set) != 0) MPI_Abort(MPI_COMM_WORLD, 77);
}

MPI_Comm split_by(int type, MPI_Info info, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Comm part = MPI_COMM_WORLD;
  OK(MPI_Comm_split_type(comm, type, -rank, info, &part));
  return part;
}

}  // namespace

MPI_CASE(hardware, shared_memory) {
  check_and_free(split_by(MPI_COMM_TYPE_SHARED, MPI_INFO_NULL), {3, 2, 1, 0});
  check_and_free(split_by(MPI_COMM_TYPE_HW_GUIDED, Hint(kResource, "mpi_shared_memory").info()),
                 {3, 2, 1, 0});
  MPI_Comm rest = split_by(rank == 2 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, MPI_INFO_NULL);
  CHECK_EQ(rest == MPI_COMM_NULL, rank == 2);
  if (rank != 2) check_and_free(rest, {3, 1, 0});
  CHECK_CLASS(MPI_Comm_split_type(MPI_COMM_WORLD, 99, 0, MPI_INFO_NULL, &rest), MPI_ERR_ARG);
}

MPI_CASE(hardware, unknown_resources_give_no_communicator) {
  CHECK(split_by(MPI_COMM_TYPE_HW_GUIDED, MPI_INFO_NULL) == MPI_COMM_NULL);
  CHECK(split_by(MPI_COMM_TYPE_RESOURCE_GUIDED, Hint(kResource, "abacus").info()) == MPI_COMM_NULL);
}

MPI_CASE(hardware, splits_follow_the_binding) {
  bind_to({rank % 2});
  const Ranks neighbours = every(2 + rank % 2, -2);
  for (const int type : {MPI_COMM_TYPE_HW_GUIDED, MPI_COMM_TYPE_RESOURCE_GUIDED}) {
    check_and_free(split_by(type, Hint(kResource, "hwloc://Package").info()), neighbours);
  }
  const Hint answer("unrelated", "key");
  MPI_Comm package = split_by(MPI_COMM_TYPE_HW_UNGUIDED, answer.info());
  CHECK(value_in(answer.info(), kResource) == "hwloc://Package");
  CHECK(hint_of(package, kResource) == "hwloc://Package");
  CHECK(split_by(MPI_COMM_TYPE_HW_UNGUIDED, MPI_INFO_NULL, package) == MPI_COMM_NULL);
  check_and_free(package, neighbours);
}

MPI_CASE(hardware, a_rank_that_spans_domains_is_in_none) {
  bind_to(rank == 0 ? Ranks{0, 1} : Ranks{1});
  MPI_Comm core = split_by(MPI_COMM_TYPE_HW_GUIDED, Hint(kResource, "core").info());
  CHECK_EQ(core == MPI_COMM_NULL, rank == 0);
  if (rank != 0) check_and_free(core, {3, 2, 1});
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Get_hw_resource_info(&info));
  CHECK(value_in(info, "hwloc://Machine") == "true");
  CHECK(value_in(info, "hwloc://Package") == (rank == 0 ? "false" : "true"));
  CHECK(value_in(info, "hwloc://L3Cache") == "absent");
  OK(MPI_Info_free(&info));
}

// Four ranks on two virtual nodes.
MPI_CASE(nodes, shared_memory_ends_at_the_node) {
  MPI_Comm node = split_by(MPI_COMM_TYPE_SHARED, MPI_INFO_NULL);
  CHECK_EQ(size_of(node), 2);
  MPI_Comm unguided = split_by(MPI_COMM_TYPE_HW_UNGUIDED, MPI_INFO_NULL);
  int result = -1;
  OK(MPI_Comm_compare(node, unguided, &result));
  CHECK_EQ(result, MPI_CONGRUENT);
  CHECK(hint_of(unguided, kResource) == "mpi_shared_memory");
  OK(MPI_Comm_free(&unguided));
  OK(MPI_Comm_free(&node));
}

// Four ranks, with a virtual node for each package.
MPI_CASE(sockets, unbound_ranks_are_dealt_out_in_blocks) {
  cpu_set_t set;
  CHECK_EQ(sched_getaffinity(0, sizeof set, &set), 0);
  if (!CPU_ISSET(0, &set) || !CPU_ISSET(1, &set)) MPI_Abort(MPI_COMM_WORLD, 77);
  check_and_free(split_by(MPI_COMM_TYPE_SHARED, MPI_INFO_NULL), {rank | 1, rank & ~1});
}
