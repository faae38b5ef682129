// For test_valgrind.py: rank 0's traffic beside a thousand waiting requests of each kind.

#include <functional>
#include <vector>

#include "harness/cases.hpp"

// Each test makes a pass that finds nothing to do. The messages are to itself, so it never waits.
extern "C" [[gnu::noinline, gnu::used]] void counted_traffic(int tag) {
  for (int i = 0; i < 2000; ++i) {
    int got = -1;
    int done = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Irecv(&got, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &request));
    OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    OK(MPI_Send(&i, 1, MPI_INT, 0, tag, MPI_COMM_WORLD));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_EQ(got, i);
  }
}

namespace test {
namespace {

constexpr int kWaiting = 1000;
constexpr int kBeyondEager = 65 << 10;

void (*volatile count_traffic)(int) = counted_traffic;  // so that it keeps its name

using Begin = std::function<void(int index, MPI_Request* request)>;

// Rank 0 begins its requests and is counted. Only then does rank 1 begin, and rank 0 go on.
void count_beside(const Begin& first, const Begin& second, const Begin& go_on = {}) {
  std::vector<MPI_Request> requests(kWaiting, MPI_REQUEST_NULL);
  const auto for_all = [&](const Begin& begin) {
    for (int i = 0; begin && i < kWaiting; ++i) begin(i, &requests[i]);
  };
  if (rank == 0) for_all(first);
  // Twice, so that all that can move has moved.
  for (int turn = 0; turn < 2; ++turn) {
    OK(MPI_Sendrecv(nullptr, 0, MPI_BYTE, 1 - rank, kWaiting, nullptr, 0, MPI_BYTE, 1 - rank,
                    kWaiting, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
  if (rank == 0) count_traffic(kWaiting);
  OK(MPI_Barrier(MPI_COMM_WORLD));
  for_all(rank == 0 ? go_on : second);
  OK(MPI_Waitall(kWaiting, requests.data(), MPI_STATUSES_IGNORE));
  for (MPI_Request& request : requests) {
    if (request != MPI_REQUEST_NULL) OK(MPI_Request_free(&request));
  }
}

}  // namespace

MPI_CASE(counted, waiting) {
  const MPI_Comm world = MPI_COMM_WORLD;
  const int peer = 1 - rank;
  std::vector<int> in(kWaiting);
  std::vector<char> large(kBeyondEager);
  count_beside({}, {});
  count_beside({}, {});

  const Begin psend = [&](int i, MPI_Request* request) {
    OK(MPI_Psend_init(&size, 1, 1, MPI_INT, peer, i, world, MPI_INFO_NULL, request));
    OK(MPI_Start(request));
  };
  const Begin precv = [&](int i, MPI_Request* request) {
    OK(MPI_Precv_init(&in[i], 1, 1, MPI_INT, peer, i, world, MPI_INFO_NULL, request));
    OK(MPI_Start(request));
  };
  const Begin pready = [](int /*i*/, MPI_Request* request) { OK(MPI_Pready(0, *request)); };
  count_beside(psend, precv, pready);
  count_beside(precv, [&](int i, MPI_Request* request) { psend(i, request), pready(i, request); });
  CHECK_EQ(in.back(), size);
  // These sends know their receives, and wait only to be ready.
  std::vector<MPI_Request> receives(kWaiting, MPI_REQUEST_NULL);
  for (int i = 0; rank == 1 && i < kWaiting; ++i) precv(i, &receives[i]);
  count_beside(
      psend, [&](int i, MPI_Request* request) { *request = receives[i]; }, pready);

  const Begin barrier = [&](int /*i*/, MPI_Request* request) { OK(MPI_Ibarrier(world, request)); };
  count_beside(barrier, barrier);
  const Begin sum = [&](int i, MPI_Request* request) {
    OK(MPI_Iallreduce(&size, &in[i], 1, MPI_INT, MPI_SUM, world, request));
  };
  count_beside(sum, sum);
  CHECK_EQ(in.back(), 2 * size);
  const Begin exchange = [&](int i, MPI_Request* request) {
    OK(MPI_Isendrecv(&rank, 1, MPI_INT, peer, i, &in[i], 1, MPI_INT, peer, i, world, request));
  };
  count_beside(exchange, exchange);
  CHECK_EQ(in.back(), peer);

  const Begin receive = [&](int i, MPI_Request* /*request*/) {
    OK(MPI_Recv(large.data(), kBeyondEager, MPI_CHAR, peer, i, world, MPI_STATUS_IGNORE));
  };
  count_beside(
      [&](int i, MPI_Request* request) {
        OK(MPI_Isend(large.data(), kBeyondEager, MPI_CHAR, peer, i, world, request));
      },
      receive);
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  count_beside(
      [&](int i, MPI_Request* request) {
        if (i < 10) OK(MPI_Bsend(large.data(), kBeyondEager, MPI_CHAR, peer, i, world));
        OK(MPI_Buffer_iflush(request));
      },
      [&](int i, MPI_Request* request) { i < 10 ? receive(i, request) : void(); });

  MPI_File file = MPI_FILE_NULL;
  MPI_Datatype gapped = MPI_DATATYPE_NULL;
  OK(MPI_File_open(world, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
  OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &gapped));
  OK(MPI_Type_commit(&gapped));
  OK(MPI_File_set_view(file, 0, MPI_INT, gapped, "native", MPI_INFO_NULL));
  const Begin read = [&](int i, MPI_Request* request) {
    OK(MPI_File_iread_all(file, &in[i], 1, MPI_INT, request));
  };
  count_beside(read, read);
  OK(MPI_Type_free(&gapped));
  OK(MPI_File_close(&file));
}

}  // namespace test
