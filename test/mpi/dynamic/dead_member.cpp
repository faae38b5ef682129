// Collectives with a dead member. Each returns on every survivor, with the right data or an error.
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "mpi/dynamic/support.hpp"

using namespace test;

namespace {

// A failure spoils a communicator, so each trial has its own. Both jobs make them alike.
struct Doomed {
  Doomed(MPI_Comm inter, bool is_client) {
    OK(MPI_Intercomm_merge(inter, is_client, &all));
    for (MPI_Comm& comm : merged) OK(MPI_Comm_dup(all, &comm));
    for (MPI_Comm& comm : between) OK(MPI_Comm_dup(inter, &comm));
    // Half of them get collective segments.
    for (std::size_t index = 1; index < merged.size(); index += 2) {
      for (int call = 0; call < 6; ++call) OK(MPI_Barrier(merged[index]));
    }
    OK(MPI_File_open(all, variable("FILE").c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                     &file));
    OK(MPI_File_set_atomicity(file, 1));
  }

  template <class Trial>
  void on_merged(const Trial& trial) {
    for (int turn = 0; turn < 2; ++turn) trial(merged.at(merged_used++));
  }

  MPI_Comm all = MPI_COMM_NULL;
  std::vector<MPI_Comm> merged = std::vector<MPI_Comm>(22);
  std::size_t merged_used = 0;
  std::vector<MPI_Comm> between = std::vector<MPI_Comm>(3);
  MPI_File file = MPI_FILE_NULL;
};

#define FAILS(call) CHECK_CLASS(call, MPI_ERR_PROC_ABORTED)

// The dead member is the last rank, `size`.
void lack_its_data(Doomed& doomed) {
  std::vector<int> data(40000);
  doomed.on_merged([&](MPI_Comm comm) { FAILS(MPI_Barrier(comm)); });
  for (const int count : {1, 40000}) {
    doomed.on_merged([&](MPI_Comm comm) {
      FAILS(MPI_Allreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, comm));
    });
  }
  doomed.on_merged([&](MPI_Comm comm) { FAILS(MPI_Bcast(data.data(), 1, MPI_INT, size, comm)); });
  doomed.on_merged([&](MPI_Comm comm) {
    FAILS(MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, data.data(), 1, MPI_INT, comm));
  });
  doomed.on_merged([&](MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Iallgather(&rank, 1, MPI_INT, data.data(), 1, MPI_INT, comm, &request));
    FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE));
  });
  doomed.on_merged([&](MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Barrier_init(comm, MPI_INFO_NULL, &request));
    for (int turn = 0; turn < 2; ++turn) {
      OK(MPI_Start(&request));
      FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    OK(MPI_Request_free(&request));
  });
  FAILS(MPI_Allreduce(&rank, data.data(), 1, MPI_INT, MPI_SUM, doomed.between[0]));
}

void pass_data_through_it(Doomed& doomed) {
  doomed.on_merged([&](MPI_Comm comm) {
    std::vector<int> data(100000, rank == 0 ? 7 : 0);
    const int code = MPI_Bcast(data.data(), 100000, MPI_INT, 0, comm);
    if (std::ranges::count(data, 7) != 100000) FAILS(code);
  });
}

void make_objects(Doomed& doomed) {
  MPI_Comm made = MPI_COMM_NULL;
  doomed.on_merged([&](MPI_Comm comm) {
    FAILS(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made));
  });
  doomed.on_merged([&](MPI_Comm comm) {
    void* base = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    FAILS(MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, &base, &window));
  });
  FAILS(MPI_Comm_dup(doomed.between[1], &made));
  FAILS(MPI_File_close(&doomed.file));
}

// As when a death in mid-call makes one rank alone leave a call of several collectives.
void leave_early(Doomed& doomed) {
  std::vector<int> data(size + 1);
  doomed.on_merged([&](MPI_Comm comm) {
    const int code = MPI_Gather(&rank, 1, MPI_INT, data.data(), 1, MPI_INT, 0, comm);
    FAILS(rank == 0 ? code : MPI_Bcast(data.data(), 1, MPI_INT, 0, comm));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    // Rank 0 is now a call behind, and must not get or give another call's data.
    FAILS(MPI_Bcast(data.data(), 1, MPI_INT, 1, comm));
  });
  const int code = MPI_Reduce(&rank, nullptr, 1, MPI_INT, MPI_SUM, 0, doomed.between[2]);
  FAILS(rank == 0 ? code : MPI_Bcast(data.data(), 1, MPI_INT, 0, doomed.between[2]));
  OK(MPI_Barrier(MPI_COMM_WORLD));
}

}  // namespace

MPI_CASE(role, doomed_member) {
  MPI_Comm inter = connect_to(variable("PORT"), MPI_COMM_SELF);
  const Doomed doomed(inter, true);
  for (int from = 0; from < remote_size(inter); ++from) receive_text(from, inter);
  kill(getpid(), SIGKILL);
}

MPI_CASE(role, bereaved_server) {
  const std::string port = rank == 0 ? open_port() : "";
  if (rank == 0) tell_script(port);
  MPI_Comm inter = accept_at(port, MPI_COMM_WORLD);
  Doomed doomed(inter, false);
  send_text("ready", 0, inter);
  FAILS(MPI_Recv(nullptr, 0, MPI_CHAR, 0, 0, inter, MPI_STATUS_IGNORE));
  lack_its_data(doomed);
  pass_data_through_it(doomed);
  make_objects(doomed);
  leave_early(doomed);
  for (MPI_Comm& comm : doomed.merged) OK(MPI_Comm_free(&comm));
  for (MPI_Comm& comm : doomed.between) OK(MPI_Comm_free(&comm));
  OK(MPI_Comm_disconnect(&doomed.all));
  OK(MPI_Comm_disconnect(&inter));
}
