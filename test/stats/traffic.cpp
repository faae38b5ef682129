// Makes known traffic: `traffic ACT WORDS...`. Any error ends the job.
#include <mpi.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

std::vector<std::string> words;
MPI_Comm comm = MPI_COMM_WORLD;
int rank = 0;
int size = 0;

int number(std::size_t index) { return std::stoi(words.at(index)); }

void use(MPI_Comm chosen) {
  comm = chosen;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
}

// From MPI_Alloc_mem if the word at that index says "mpi".
class Memory {
 public:
  Memory(int bytes, std::size_t index) {
    if (index < words.size() && words[index] == "mpi") {
      MPI_Alloc_mem(bytes + 1, MPI_INFO_NULL, &base);
    } else {
      own_.resize(bytes + 1);
      base = own_.data();
    }
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    if (own_.empty()) MPI_Free_mem(base);
  }

  void* base = nullptr;

 private:
  std::vector<char> own_;
};

// ring COUNT BYTES [SENDER'S RECEIVER'S]: each rank sends to the next.
void ring() {
  const int bytes = number(2);
  const Memory out(bytes, 3);
  const Memory in(bytes, 4);
  for (int i = 0; i < number(1); ++i) {
    MPI_Sendrecv(out.base, bytes, MPI_BYTE, (rank + 1) % size, 7, in.base, bytes, MPI_BYTE,
                 (rank + size - 1) % size, 7, comm, MPI_STATUS_IGNORE);
  }
}

// pingpong COUNT: rank 0 sends 8 bytes and gets 3 back. Prints each rank's peak memory in KiB.
void pingpong() {
  char data[8] = {};
  for (int i = number(1); i > 0; --i) {
    if (rank == 0) MPI_Send(data, 8, MPI_BYTE, 1, 0, comm);
    MPI_Recv(data, 8, MPI_BYTE, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(data, 3, MPI_BYTE, 0, 0, comm);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss);
}

// The ranks are a grid 16 wide, whose neighbours trade; rank 0 also hands each rank a task.
void grid() {
  std::vector<char> out(1 << 16);
  std::vector<char> in(out.size());
  for (const int step : {1, size - 1, 16, size - 16}) {
    const int bytes = (step == 1 || step == size - 1 ? 200 : 8) * (rank + 1);
    MPI_Sendrecv(out.data(), bytes, MPI_BYTE, (rank + step) % size, 0, in.data(), 1 << 16, MPI_BYTE,
                 (rank + size - step) % size, 0, comm, MPI_STATUS_IGNORE);
  }
  MPI_Scatterv(out.data(), std::vector(size, 4).data(), std::vector(size, 0).data(), MPI_BYTE,
               in.data(), 4, MPI_BYTE, 0, comm);
}

template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
void in_chosen_form(Blocking blocking, Nonblocking nonblocking, Persistent persistent,
                    Arguments... arguments) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (words[1] == "persistent") persistent(arguments..., MPI_INFO_NULL, &request);
  for (int i = 0; i < number(2); ++i) {
    if (words[1] == "blocking") blocking(arguments...);
    if (words[1] == "nonblocking") nonblocking(arguments..., &request);
    if (words[1] == "persistent") MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  }
  if (words[1] == "persistent") MPI_Request_free(&request);
}
#define COLLECTIVE(first, rest, ...) \
  in_chosen_form(MPI_##first, MPI_I##rest, MPI_##first##_init, __VA_ARGS__)

// collectives FORM COUNT BYTES [SENDER'S RECEIVER'S]: every collective, with blocks of that length.
void collectives() {
  const int bytes = number(3);
  const Memory sent(bytes * size, 4);
  const Memory received(bytes * size, 5);
  void* const out = sent.base;
  void* const in = received.base;
  const std::vector<int> each(size, bytes);
  const std::vector<MPI_Datatype> of_bytes(size, MPI_BYTE);
  std::vector<int> starts(size);
  for (int i = 0; i < size; ++i) starts[i] = i * bytes;
  const int* const counts = each.data();
  const int* const places = starts.data();
  const MPI_Datatype* const types = of_bytes.data();
  const MPI_Datatype type = MPI_BYTE;

  COLLECTIVE(Barrier, barrier, comm);
  COLLECTIVE(Bcast, bcast, rank == 0 ? out : in, bytes, type, 0, comm);
  COLLECTIVE(Reduce, reduce, out, in, bytes, type, MPI_BOR, 0, comm);
  COLLECTIVE(Allreduce, allreduce, out, in, bytes, type, MPI_BOR, comm);
  COLLECTIVE(Allgather, allgather, out, bytes, type, in, bytes, type, comm);
  COLLECTIVE(Allgatherv, allgatherv, out, bytes, type, in, counts, places, type, comm);
  COLLECTIVE(Alltoall, alltoall, out, bytes, type, in, bytes, type, comm);
  COLLECTIVE(Alltoallv, alltoallv, out, counts, places, type, in, counts, places, type, comm);
  COLLECTIVE(Alltoallw, alltoallw, out, counts, places, types, in, counts, places, types, comm);
  COLLECTIVE(Gather, gather, out, bytes, type, in, bytes, type, 0, comm);
  COLLECTIVE(Gatherv, gatherv, out, bytes, type, in, counts, places, type, 0, comm);
  COLLECTIVE(Scatter, scatter, out, bytes, type, in, bytes, type, 0, comm);
  COLLECTIVE(Scatterv, scatterv, out, counts, places, type, in, bytes, type, 0, comm);
  COLLECTIVE(Reduce_scatter, reduce_scatter, out, in, counts, type, MPI_BOR, comm);
  COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, out, in, bytes, type, MPI_BOR, comm);
  COLLECTIVE(Scan, scan, out, in, bytes, type, MPI_BOR, comm);
  COLLECTIVE(Exscan, exscan, out, in, bytes, type, MPI_BOR, comm);

  const int before = (rank + size - 1) % size;
  const int after = (rank + 1) % size;
  const MPI_Aint start = 0;
  MPI_Comm circle = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(comm, 1, &before, MPI_UNWEIGHTED, 1, &after, MPI_UNWEIGHTED,
                                 MPI_INFO_NULL, 0, &circle);
  COLLECTIVE(Neighbor_allgather, neighbor_allgather, out, bytes, type, in, bytes, type, circle);
  COLLECTIVE(Neighbor_allgatherv, neighbor_allgatherv, out, bytes, type, in, counts, places, type,
             circle);
  COLLECTIVE(Neighbor_alltoall, neighbor_alltoall, out, bytes, type, in, bytes, type, circle);
  COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv, out, counts, places, type, in, counts, places,
             type, circle);
  COLLECTIVE(Neighbor_alltoallw, neighbor_alltoallw, out, counts, &start, types, in, counts, &start,
             types, circle);
  MPI_Comm_free(&circle);
}

// The root runs ahead of the others, and changes its kind of memory at every call.
void alternate() {
  void* given = nullptr;
  MPI_Alloc_mem(2, MPI_INFO_NULL, &given);
  char own[2] = {};
  if (rank != 0) usleep(20000);
  for (int i = 0; i < 600; ++i) {
    MPI_Bcast(rank == 0 && i % 2 == 1 ? given : own, 1 + i % 2, MPI_BYTE, 0, comm);
  }
  MPI_Free_mem(given);
}

// Rank 0 sends 4 partitions of 10 bytes, while both ranks are inside a barrier.
void partitioned() {
  char data[40] = {};
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Psend_init(data, 4, 10, MPI_BYTE, 1, 0, comm, MPI_INFO_NULL, &request);
  if (rank == 1) MPI_Precv_init(data, 4, 10, MPI_BYTE, 0, 0, comm, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  if (rank == 0) MPI_Pready_range(0, 3, request);
  for (int i = 0; i < 3; ++i) MPI_Barrier(comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  MPI_Request_free(&request);
}

// Rank 0 puts 8 bytes into rank 1's window, and gets 4 others from it.
void put_and_get(MPI_Win win) {
  char data[12] = {};
  MPI_Win_fence(0, win);
  if (rank == 0) MPI_Put(data, 8, MPI_BYTE, 1, 0, 8, MPI_BYTE, win);
  if (rank == 0) MPI_Get(data + 8, 4, MPI_BYTE, 1, 8, 4, MPI_BYTE, win);
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
}

void window() {
  void* base = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_allocate(16, 1, MPI_INFO_NULL, comm, &base, &win);
  put_and_get(win);
}

void created_window() {
  char memory[16] = {};
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, comm, &win);
  put_and_get(win);
}

// backlog NAME: 20 messages of 100 bytes wait at rank 1, on a communicator that is named late.
void backlog() {
  MPI_Comm named = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &named);
  char data[100] = {};
  std::vector<MPI_Request> requests(21, MPI_REQUEST_NULL);
  if (rank == 0) {
    for (int i = 0; i < 20; ++i) MPI_Isend(data, 100, MPI_BYTE, 1, i, named, &requests[i]);
    MPI_Isend(data, 0, MPI_BYTE, 1, 0, comm, &requests[20]);
    MPI_Waitall(21, requests.data(), MPI_STATUSES_IGNORE);
  } else if (rank == 1) {
    MPI_Recv(data, 0, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Probe(0, 19, named, MPI_STATUS_IGNORE);  // communicators keep no order with each other
    for (int i = 0; i < 20; ++i) MPI_Recv(data, 100, MPI_BYTE, 0, i, named, MPI_STATUS_IGNORE);
  }
  MPI_Comm_set_name(named, words.at(1).c_str());
  MPI_Comm_free(&named);
}

// churn COUNT: that many communicators carry one message each.
void churn() {
  for (int i = 0; i < number(1); ++i) {
    MPI_Comm brief = MPI_COMM_NULL;
    MPI_Comm_dup(comm, &brief);
    MPI_Comm_set_name(brief, i % 2 == 0 ? "even" : "odd");
    MPI_Sendrecv_replace(&i, 1, MPI_INT, rank, 0, rank, 0, brief, MPI_STATUS_IGNORE);
    MPI_Comm_free(&brief);
  }
}

void describe(const char* what, MPI_Request request) {
  char text[4][MPI_MAX_OBJECT_NAME] = {};
  int flag = 0;
  MPI_Count bytes = 0;
  double seconds = 0;
  double rate = 0;
  MPIX_Request_get_transfer(request, &flag, text[0], text[1], text[2], text[3], &bytes, &seconds,
                            &rate);
  std::printf("%s|%d|%s|%s|%s|%s|%lld|%.17g|%.17g\n", what, flag, text[0], text[1], text[2],
              text[3], static_cast<long long>(bytes), seconds, rate);
}

// query BYTES [SENDER'S RECEIVER'S]: describes requests in each state.
void query() {
  const int bytes = number(1);
  const Memory memory(bytes, 2 + rank);
  MPI_Request request = MPI_REQUEST_NULL;
  describe("null", request);
  if (rank == 1) {
    MPI_Irecv(memory.base, bytes + 1, MPI_BYTE, 0, 0, comm, &request);
    describe("incomplete", request);
  }
  MPI_Barrier(comm);
  if (rank == 0) MPI_Isend(memory.base, bytes, MPI_BYTE, 1, 0, comm, &request);
  for (int done = 0; done == 0;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  describe(rank == 0 ? "send" : "receive", request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  if (rank == 0) {
    MPI_Send(memory.base, 1, MPI_BYTE, 1, 0, comm);
    return;
  }
  MPI_Recv_init(memory.base, 1, MPI_BYTE, 0, 0, comm, &request);
  for (const std::string round : {"persistent", "cancelled"}) {
    MPI_Start(&request);
    if (round == "cancelled") MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    describe(round.c_str(), request);
  }
  MPI_Request_free(&request);
}

// Twice, spawns a process, sends it 5 bytes and gets 6 back.
void spawn(const char* program) {
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  char data[6] = {};
  if (parent != MPI_COMM_NULL) {
    MPI_Sendrecv(data, 6, MPI_BYTE, 0, 0, std::string(5, ' ').data(), 5, MPI_BYTE, 0, 0, parent,
                 MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&parent);
    return;
  }
  char* arguments[] = {words[0].data(), nullptr};
  for (int i = 0; i < 2; ++i) {
    MPI_Comm child = MPI_COMM_NULL;
    MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, comm, &child, MPI_ERRCODES_IGNORE);
    MPI_Send(data, 5, MPI_BYTE, 0, 0, child);
    MPI_Recv(data, 6, MPI_BYTE, 0, 0, child, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&child);
  }
}

// stop COUNT BYTES HOW: after a ring, the last rank aborts, is killed or sleeps outside MPI.
void stop() {
  ring();
  MPI_Barrier(comm);
  std::puts("ready");
  if (rank != size - 1) MPI_Barrier(comm);
  if (words.at(3) == "abort") MPI_Abort(comm, 3);
  if (words.at(3) == "kill") std::raise(SIGKILL);
  pause();
}

MPI_Session begin_session() {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  return session;
}

void ring_and_end(MPI_Session session, const char* set) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_from_session_pset(session, set, &group);
  MPI_Comm_create_from_group(group, "ring", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  use(comm);
  ring();
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}

}  // namespace

int main(int argc, char** argv) try {
  words.assign(argv + 1, argv + argc);
  const std::string act = words.at(0);
  // The acts with sessions take a ring's arguments.
  if (act == "sessions") {
    for (int i = 0; i < 2; ++i) ring_and_end(begin_session(), "mpi://WORLD");
    return 0;
  }
  if (act == "alone" || act == "vanish") {
    ring_and_end(begin_session(), "mpi://SELF");
    if (act == "vanish") _exit(0);
    return 0;
  }
  MPI_Init(&argc, &argv);
  use(MPI_COMM_WORLD);
  if (act == "outlast") {
    MPI_Session session = begin_session();
    ring();
    MPI_Finalize();
    ring_and_end(session, "mpi://WORLD");
    return 0;
  }
  if (act == "ring") ring();
  if (act == "pingpong") pingpong();
  if (act == "grid") grid();
  if (act == "collectives") collectives();
  if (act == "alternate") alternate();
  if (act == "partitioned") partitioned();
  if (act == "window") window();
  if (act == "created_window") created_window();
  if (act == "backlog") backlog();
  if (act == "churn") churn();
  if (act == "query") query();
  if (act == "spawn") spawn(argv[0]);
  if (act == "wander" && chdir("/") != 0) return 1;
  if (act == "stop") stop();
  MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "traffic: bad arguments (%s)\n", error.what());
  return 2;
}
