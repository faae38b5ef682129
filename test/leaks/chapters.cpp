#include "leaks/chapters.hpp"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "mpi/pt2pt/messages.hpp"

namespace test {
namespace {

constexpr int kLong = 300000;

void pass_on(MPI_Comm comm, void* data, int count, MPI_Datatype type) {
  OK(MPI_Sendrecv_replace(data, count, type, next_rank(), 0, previous_rank(), 0, comm,
                          MPI_STATUS_IGNORE));
}

void finish(MPI_Request& persistent) {
  OK(MPI_Wait(&persistent, MPI_STATUS_IGNORE));
  OK(MPI_Request_free(&persistent));
}

void point_to_point(MPI_Comm comm, int load) {
  std::vector<MPI_Request> sends(load);
  for (int tag = 0; tag < load; ++tag) {
    OK(MPI_Issend(&rank, 1, MPI_INT, next_rank(), tag, comm, &sends[tag]));
  }
  for (int got = 0, tag = load; tag-- > 0;) {
    OK(MPI_Recv(&got, 1, MPI_INT, previous_rank(), tag, comm, MPI_STATUS_IGNORE));
    CHECK_EQ(got, previous_rank());
  }
  OK(MPI_Waitall(load, sends.data(), MPI_STATUSES_IGNORE));

  std::vector<int> data(kLong);
  pass_on(comm, data.data(), kLong, MPI_INT);
  OK(MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0));
  OK(MPI_Bsend(data.data(), kLong, MPI_INT, next_rank(), 0, comm));
  OK(MPI_Recv(data.data(), kLong, MPI_INT, previous_rank(), 0, comm, MPI_STATUS_IGNORE));
  void* detached = nullptr;
  OK(MPI_Comm_detach_buffer(comm, &detached, data.data()));
  CHECK_CLASS(MPI_Send(nullptr, 0, MPI_INT, size, 0, comm), MPI_ERR_RANK);

  std::array<MPI_Request, 2> parts{};
  OK(MPI_Psend_init(&data[0], 2, 4, MPI_INT, next_rank(), 0, comm, MPI_INFO_NULL, &parts[0]));
  OK(MPI_Precv_init(&data[8], 2, 4, MPI_INT, previous_rank(), 0, comm, MPI_INFO_NULL, &parts[1]));
  OK(MPI_Startall(2, parts.data()));
  OK(MPI_Pready_range(0, 1, parts[0]));
  for (MPI_Request& part : parts) finish(part);
}

void datatypes_and_collectives(MPI_Comm comm) {
  std::vector<int> data(kLong);
  MPI_Datatype sparse = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(1000, 1, 2, MPI_INT, &sparse));
  OK(MPI_Type_commit(&sparse));
  OK(MPI_Bcast(data.data(), 1, sparse, 0, comm));
  OK(MPI_Type_free(&sparse));
  for (const int count : {1, 1, kLong}) {
    OK(MPI_Allreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, comm));
  }
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Scan_init(MPI_IN_PLACE, data.data(), 100, MPI_INT, MPI_MAX, comm, MPI_INFO_NULL,
                   &request));
  OK(MPI_Start(&request));
  finish(request);
}

void communicators(MPI_Comm comm) {
  int key = MPI_KEYVAL_INVALID;
  OK(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, nullptr));
  std::array<MPI_Comm, 3> made{};
  OK(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made[0]));
  const int periodic = 1;
  OK(MPI_Cart_create(comm, 1, &size, &periodic, 0, &made[1]));
  OK(MPI_Comm_set_attr(made[1], key, &key));
  OK(MPI_Comm_dup(made[1], &made[2]));
  OK(MPI_Comm_free_keyval(&key));
  std::array<int, 2> neighbours{};
  OK(MPI_Neighbor_allgather(&rank, 1, MPI_INT, neighbours.data(), 1, MPI_INT, made[2]));
  MPI_Info hints = MPI_INFO_NULL;
  OK(MPI_Comm_get_info(made[2], &hints));
  OK(MPI_Info_free(&hints));
  for (MPI_Comm& each : made) OK(MPI_Comm_free(&each));
}

void one_sided(MPI_Comm comm) {
  void* given = nullptr;
  OK(MPI_Alloc_mem(kLong, MPI_INFO_NULL, &given));
  void* allocated = nullptr;
  std::array<MPI_Win, 2> windows{};
  OK(MPI_Win_create(given, kLong, 1, MPI_INFO_NULL, comm, &windows[0]));
  OK(MPI_Win_allocate(kLong, 1, MPI_INFO_NULL, comm, &allocated, &windows[1]));
  const std::vector<char> data(kLong);
  for (MPI_Win& window : windows) {
    OK(MPI_Win_fence(0, window));
    OK(MPI_Put(data.data(), kLong, MPI_BYTE, next_rank(), 0, kLong, MPI_BYTE, window));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
    OK(MPI_Accumulate(data.data(), kLong, MPI_BYTE, 0, 0, kLong, MPI_BYTE, MPI_BOR, window));
    OK(MPI_Win_unlock(0, window));
    OK(MPI_Win_free(&window));
  }
  OK(MPI_Free_mem(given));
}

void files(MPI_Comm comm) {
  int first = getpid();
  OK(MPI_Bcast(&first, 1, MPI_INT, 0, comm));
  const auto path = std::filesystem::temp_directory_path() / ("leaks" + std::to_string(first));
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(comm, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                   MPI_INFO_NULL, &file));
  MPI_Datatype own = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_resized(MPI_INT, 0, size * sizeof(int), &own));
  OK(MPI_Type_commit(&own));
  OK(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_set_view(file, rank * sizeof(int), MPI_INT, own, "external32", MPI_INFO_NULL));
  OK(MPI_Type_free(&own));
  std::vector<int> data(1000);
  OK(MPI_File_write_all(file, data.data(), 1000, MPI_INT, MPI_STATUS_IGNORE));
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_File_iread_at(file, 0, data.data(), 1000, MPI_INT, &request));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
}

void spawn_and_ports(MPI_Comm comm) {
  std::string suite = "bare_child";
  std::array<char*, 2> arguments{suite.data(), nullptr};
  MPI_Comm other = MPI_COMM_NULL;
  OK(MPI_Comm_spawn(program, arguments.data(), 1, MPI_INFO_NULL, 0, comm, &other,
                    MPI_ERRCODES_IGNORE));
  OK(MPI_Barrier(other));
  OK(MPI_Comm_disconnect(&other));

  std::array<char, MPI_MAX_PORT_NAME> port{};
  MPI_Comm side = MPI_COMM_NULL;
  OK(MPI_Comm_split(comm, rank == 0 ? 0 : 1, 0, &side));
  if (rank == 0) OK(MPI_Open_port(MPI_INFO_NULL, port.data()));
  OK(MPI_Bcast(port.data(), MPI_MAX_PORT_NAME, MPI_CHAR, 0, comm));
  OK((rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port.data(), MPI_INFO_NULL, 0, side, &other));
  OK(MPI_Comm_disconnect(&other));
  OK(MPI_Comm_free(&side));
  if (rank == 0) OK(MPI_Close_port(port.data()));
}

// MPI_T_finalize frees the handles.
void tools(MPI_Comm comm) {
  int number = 0;
  OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &number));
  OK(MPI_T_category_get_num(&number));
  MPI_T_cvar_handle control = MPI_T_CVAR_HANDLE_NULL;
  OK(MPI_T_cvar_handle_alloc(0, nullptr, &control, &number));
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  MPI_T_pvar_handle variable = MPI_T_PVAR_HANDLE_NULL;
  OK(MPI_T_pvar_session_create(&session));
  OK(MPI_T_pvar_get_index("comm_posted_recvq_length", MPI_T_PVAR_CLASS_LEVEL, &number));
  OK(MPI_T_pvar_handle_alloc(session, number, &comm, &variable, &number));
  MPI_T_event_registration events = nullptr;
  OK(MPI_T_event_handle_alloc(0, nullptr, MPI_INFO_NULL, &events));
  OK(MPI_T_event_register_callback(events, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, nullptr,
                                   [](auto, auto, auto, void*) {}));
  pass_on(comm, &number, 1, MPI_INT);
  OK(MPI_T_finalize());
}

}  // namespace

MPI_CASE(bare_child, meets_its_parents) {
  OK(MPI_Init(nullptr, nullptr));
  MPI_Comm parents = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&parents));
  OK(MPI_Barrier(parents));
  OK(MPI_Comm_disconnect(&parents));
  OK(MPI_Finalize());
}

void use_each_chapter(MPI_Comm comm, int load) {
  OK(MPI_Comm_rank(comm, &rank));
  OK(MPI_Comm_size(comm, &size));
  OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
  point_to_point(comm, load);
  datatypes_and_collectives(comm);
  communicators(comm);
  one_sided(comm);
  files(comm);
  spawn_and_ports(comm);
  tools(comm);
}

}  // namespace test
