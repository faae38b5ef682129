// Windows, files and the tool interface under the standard ABI.
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <string>

#include "harness/cases.hpp"

using test::size;

namespace {

std::string own_file() { return P_tmpdir "/tern-abi-" + std::to_string(getpid()); }

template <class Handle>
Handle seen;
int seen_code;

template <class Handle>
void note_error(Handle* handle, int* code, ...) {
  seen<Handle> = *handle;
  seen_code = *code;
}

int extent_of(MPI_Datatype type, MPI_Aint* extent, void* /*state*/) {
  *extent = sizeof(int);
  return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

int write_negated(void* memory, MPI_Datatype type, int count, void* file, MPI_Offset position,
                  void* calls) {
  seen<MPI_Datatype> = type;
  ++*static_cast<int*>(calls);
  for (int i = 0; i < count; ++i) {
    const int negated = -static_cast<int*>(memory)[position + i];
    std::memcpy(static_cast<int*>(file) + i, &negated, sizeof negated);
  }
  return MPI_SUCCESS;
}

void read_communicator(MPI_T_event_instance event, MPI_T_event_registration /*registration*/,
                       MPI_T_cb_safety safety, void* number) {
  constexpr int kCommElement = 9;
  CHECK_EQ(safety, MPI_T_CB_REQUIRE_NONE);
  OK(MPI_T_event_read(event, kCommElement, number));
}

}  // namespace

MPI_CASE(abi, windows) {
  int* memory = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  OK(MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window));
  *memory = 0;
  int* value = nullptr;
  int flag = 0;
  OK(MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, &value, &flag));
  CHECK_EQ(*value, 312);
  OK(MPI_Win_get_attr(window, MPI_WIN_MODEL, &value, &flag));
  CHECK_EQ(*value, 321);
  OK(MPI_Win_get_attr(window, MPI_WIN_BASE, &value, &flag));
  CHECK(value == memory);

  OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, window));
  OK(MPI_Accumulate(&size, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window));
  OK(MPI_Put(&size, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window));
  OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
  int total = 0;
  OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOCHECK, window));
  OK(MPI_Fetch_and_op(nullptr, &total, MPI_INT, 0, 0, MPI_NO_OP, window));
  OK(MPI_Win_unlock(0, window));
  CHECK_EQ(total, size * size);

  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Win_create_errhandler(note_error<MPI_Win>, &handler));
  OK(MPI_Win_set_errhandler(window, handler));
  OK(MPI_Errhandler_free(&handler));
  // This is MPI_LOCK_SHARED in MPICH's ABI.
  CHECK_CLASS(MPI_Win_lock(235, 0, 0, window), MPI_ERR_LOCKTYPE);
  CHECK(seen<MPI_Win> == window);
  OK(MPI_Win_free(&window));
  CHECK(window == MPI_WIN_NULL);
}

MPI_CASE(abi, files) {
  constexpr int kMode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(MPI_COMM_SELF, own_file().c_str(), kMode, MPI_INFO_NULL, &file));
  CHECK(MPI_File_fromint(MPI_File_toint(file)) == file);
  int number = 0;
  OK(MPI_File_get_amode(file, &number));
  CHECK_EQ(number, 2 + 32 + 4);

  static int calls = 0;
  OK(MPI_Register_datarep("negated", MPI_CONVERSION_FN_NULL, write_negated, extent_of, &calls));
  OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "negated", MPI_INFO_NULL));
  OK(MPI_File_write(file, &size, 1, MPI_INT, MPI_STATUS_IGNORE));
  CHECK(calls == 1 && seen<MPI_Datatype> == MPI_INT);
  OK(MPI_File_seek(file, -1, MPI_SEEK_END));
  std::array<int, 2> values{};
  MPI_Status status;
  OK(MPI_File_read(file, values.data(), 2, MPI_INT, &status));
  OK(MPI_Get_count(&status, MPI_INT, &number));
  CHECK(number == 1 && values[0] == -size);
  OK(MPI_File_close(&file));
  CHECK(file == MPI_FILE_NULL);

  constexpr int kSequential = kMode - MPI_MODE_RDWR + MPI_MODE_WRONLY + MPI_MODE_SEQUENTIAL;
  OK(MPI_File_open(MPI_COMM_SELF, own_file().c_str(), kSequential, MPI_INFO_NULL, &file));
  OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
  OK(MPI_File_close(&file));

  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_File_create_errhandler(note_error<MPI_File>, &handler));
  OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
  OK(MPI_Errhandler_free(&handler));
  const int code = MPI_File_delete(own_file().c_str(), MPI_INFO_NULL);
  CHECK(seen<MPI_File> == MPI_FILE_NULL && seen_code == code);
  CHECK_CLASS(code, 42);
}

MPI_CASE(abi, the_tool_interface) {
  int index = 0;
  CHECK_EQ(MPI_T_pvar_get_num(&index), 1003);
  OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &index));
  CHECK(index % MPI_THREAD_FUNNELED == 0);
  OK(MPI_T_pvar_get_index("netmod_tcp_period", MPI_T_PVAR_CLASS_LEVEL, &index));
  int variable_class = 0;
  int bind = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_T_pvar_get_info(index, nullptr, nullptr, nullptr, &variable_class, &type, nullptr, nullptr,
                         nullptr, &bind, nullptr, nullptr, nullptr));
  CHECK(variable_class == 2 && bind == MPI_T_BIND_NO_OBJECT && type == MPI_UNSIGNED_LONG_LONG);

  // Every variable that is bound to a communicator takes the standard ABI's handle.
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  OK(MPI_T_pvar_session_create(&session));
  OK(MPI_T_pvar_get_num(&index));
  while (index-- > 0) {
    OK(MPI_T_pvar_get_info(index, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                           nullptr, &bind, nullptr, nullptr, nullptr));
    if (bind != MPI_T_BIND_MPI_COMM) continue;
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    int count = 0;
    OK(MPI_T_pvar_handle_alloc(session, index, &comm, &handle, &count));
  }
  OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
  OK(MPI_T_pvar_session_free(&session));

  OK(MPI_T_event_get_num(&index));
  if (index > 0) {
    OK(MPI_T_event_get_index("comm_transfer_completed", &index));
    MPI_Comm comm = MPI_COMM_SELF;
    MPI_T_event_registration registration = nullptr;
    OK(MPI_T_event_handle_alloc(index, &comm, MPI_INFO_NULL, &registration));
    int number = 0;
    OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL,
                                     &number, read_communicator));
    OK(MPI_Sendrecv_replace(&index, 1, MPI_INT, 0, 0, 0, 0, comm, MPI_STATUS_IGNORE));
    OK(MPI_T_event_handle_free(registration, nullptr, nullptr));
    CHECK(MPI_Comm_fromint(number) == MPI_COMM_SELF);
  }
  OK(MPI_T_finalize());
}
