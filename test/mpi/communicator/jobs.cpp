#include "mpi/communicator/checks.hpp"

using namespace test;

// Rank 0 alone spawns two children, so rank 1 first hears of them from a constructor.
MPI_CASE(jobs, constructors_introduce_processes_of_two_jobs) {
  MPI_Comm link = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&link));
  const bool child = link != MPI_COMM_NULL;
  if (!child && rank == 0) {
    char suite[] = "jobs";
    char* arguments[] = {suite, nullptr};
    OK(MPI_Comm_spawn(program, arguments, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &link,
                      MPI_ERRCODES_IGNORE));
  }
  // From here on, `rank` numbers the processes of both jobs.
  const int own_rank = rank;
  if (child) rank += 2;
  MPI_Comm bridge = MPI_COMM_NULL;
  if (link != MPI_COMM_NULL) OK(MPI_Intercomm_merge(link, child ? 1 : 0, &bridge));

  MPI_Comm inter = MPI_COMM_NULL;
  OK(MPI_Intercomm_create(MPI_COMM_WORLD, 0, bridge, child ? 0 : 1, 0, &inter));
  check_peers(inter, child ? Ranks{0, 1} : Ranks{2, 3});
  MPI_Comm all = MPI_COMM_NULL;
  OK(MPI_Intercomm_merge(inter, child ? 1 : 0, &all));
  check_peers(all, {0, 1, 2, 3});

  // Both sides now mix the jobs, and both leaders are of the first.
  MPI_Comm mixed = MPI_COMM_NULL;
  MPI_Comm across = MPI_COMM_NULL;
  OK(MPI_Comm_split(all, rank % 2, 0, &mixed));
  OK(MPI_Intercomm_create(mixed, 0, all, 1 - rank % 2, 0, &across));
  check_peers(across, every(1 - rank % 2, 2, 4));
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm again = MPI_COMM_NULL;
  OK(MPI_Comm_group(mixed, &group));
  OK(MPI_Comm_create_group(all, group, 0, &again));
  OK(MPI_Group_free(&group));
  check_peers(again, every(rank % 2, 2, 4));

  for (MPI_Comm* comm : {&again, &across, &mixed, &all, &inter, &bridge, &link}) {
    if (*comm != MPI_COMM_NULL) OK(MPI_Comm_free(comm));
  }
  rank = own_rank;
}
