// What MPICH's C++ header declares without defining, apart from the calls that take callbacks.
#include <mutex>

#include "cxx/windows_and_files.hpp"

namespace tern::cxx {
namespace {

template <class Handle>
void throw_if_asked(int (*get_handler)(Handle, MPI_Errhandler*), Handle handle, int code) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  if (code == MPI_SUCCESS) return;
  handled_code = MPI_SUCCESS;
  if (get_handler(handle, &handler) != MPI_SUCCESS) return;
  const bool throws = handler == kThrowExceptions;
  PMPI_Errhandler_free(&handler);
  if (throws) throw MPI::Exception(code);
}

// The header's inline members pass on every failure, though the C call has run the handler.
template <class Handle>
void call_handler_once(void (*check_object)(Handle, int), int (*call_handler)(Handle, int),
                       Handle handle, int code) {
  const bool handled = code != MPI_SUCCESS && code == handled_code;
  check_object(handle, code);
  if (!handled) call_handler(handle, code);
  handled_code = MPI_SUCCESS;
}

}  // namespace

void check_comm(MPI_Comm comm, int code) {
  throw_if_asked(PMPI_Comm_get_errhandler, comm == MPI_COMM_NULL ? MPI_COMM_WORLD : comm, code);
}

void check_win(MPI_Win win, int code) {
  if (win == MPI_WIN_NULL) return check(code);
  throw_if_asked(PMPI_Win_get_errhandler, win, code);
}

void check_file(MPI_File file, int code) { throw_if_asked(PMPI_File_get_errhandler, file, code); }

}  // namespace tern::cxx

// NOLINTBEGIN(readability-identifier-naming): the ABI dictates these names.
namespace MPI {

// The header calls this before it asks for a datatype's name.
void MPIR_CXX_InitDatatypeNames() {
  static std::once_flag once;
  std::call_once(once, [] {
    PMPI_Type_set_name(MPI_CXX_BOOL, "MPI::BOOL");
    PMPI_Type_set_name(MPI_CXX_FLOAT_COMPLEX, "MPI::COMPLEX");
    PMPI_Type_set_name(MPI_CXX_DOUBLE_COMPLEX, "MPI::DOUBLE_COMPLEX");
    PMPI_Type_set_name(MPI_CXX_LONG_DOUBLE_COMPLEX, "MPI::LONG_DOUBLE_COMPLEX");
  });
}

// The header's inline members call these after any failure.
void MPIR_Call_world_errhand(int code) { check(code); }

void Comm::Call_errhandler(int code) const {
  if (handle_ == MPI_COMM_NULL) return check(code);
  call_handler_once(check_comm, MPI_Comm_call_errhandler, handle_, code);
}

void Win::Call_errhandler(int code) const {
  if (handle_ == MPI_WIN_NULL) return check(code);
  call_handler_once(check_win, MPI_Win_call_errhandler, handle_, code);
}

void File::Call_errhandler(int code) const {
  call_handler_once(check_file, MPI_File_call_errhandler, handle_, code);
}

int Datatype::Pack_size(int count, const Comm& comm) const {
  return get<int>(MPI_Pack_size, count, handle_, comm);
}

void Datatype::Pack(const void* in, int count, void* out, int size, int& position,
                    const Comm& comm) const {
  check_comm(comm, MPI_Pack(in, count, handle_, out, size, &position, comm));
}

void Datatype::Unpack(const void* in, int size, void* out, int count, int& position,
                      const Comm& comm) const {
  check_comm(comm, MPI_Unpack(in, size, &position, out, count, handle_, comm));
}

Intercomm Comm::Get_parent() { return result<int>(MPI_Comm_get_parent); }
Intercomm Comm::Join(int socket) { return result<int>(MPI_Comm_join, socket); }
Intracomm Intercomm::Merge(bool high) const { return get<int>(MPI_Intercomm_merge, handle_, high); }

Graphcomm Intracomm::Create_graph(int nodes, const int* index, const int* edges,
                                  bool reorder) const {
  return get<int>(MPI_Graph_create, handle_, nodes, index, edges, reorder);
}

Cartcomm Intracomm::Create_cart(int dimensions, const int* sizes, const bool* periods,
                                bool reorder) const {
  return get<int>(MPI_Cart_create, handle_, dimensions, sizes, integers(periods, dimensions).data(),
                  reorder);
}

void Init() { MPI_Init(nullptr, nullptr); }
void Init(int& argc, char**& argv) { MPI_Init(&argc, &argv); }
int Init_thread(int level) { return result<int>(MPI_Init_thread, nullptr, nullptr, level); }
int Init_thread(int& argc, char**& argv, int level) {
  return result<int>(MPI_Init_thread, &argc, &argv, level);
}
void Finalize() { MPI_Finalize(); }
bool Is_initialized() { return result<int>(MPI_Initialized) != 0; }
bool Is_finalized() { return result<int>(MPI_Finalized) != 0; }
bool Is_thread_main() { return result<int>(MPI_Is_thread_main) != 0; }
int Query_thread() { return result<int>(MPI_Query_thread); }
void Get_version(int& major, int& minor) { check(MPI_Get_version(&major, &minor)); }
void Get_processor_name(char* name, int& length) { check(MPI_Get_processor_name(name, &length)); }
void Pcontrol(int level, ...) { MPI_Pcontrol(level); }
double Wtime() { return MPI_Wtime(); }
double Wtick() { return MPI_Wtick(); }

void* Alloc_mem(Aint size, const Info& info) { return result<void*>(MPI_Alloc_mem, size, info); }
void Free_mem(void* base) { check(MPI_Free_mem(base)); }
Aint Get_address(const void* location) { return result<Aint>(MPI_Get_address, location); }
void Attach_buffer(void* buffer, int size) { check(MPI_Buffer_attach(buffer, size)); }
int Detach_buffer(void*& buffer) { return result<int>(MPI_Buffer_detach, &buffer); }
void Compute_dims(int nodes, int count, int* sizes) { check(MPI_Dims_create(nodes, count, sizes)); }

int Add_error_class() { return result<int>(MPI_Add_error_class); }
int Add_error_code(int error_class) { return result<int>(MPI_Add_error_code, error_class); }
void Add_error_string(int code, const char* text) { check(MPI_Add_error_string(code, text)); }
int Get_error_class(int code) { return result<int>(MPI_Error_class, code); }
void Get_error_string(int code, char* text, int& length) {
  check(MPI_Error_string(code, text, &length));
}

void Open_port(const Info& info, char* port) { check(MPI_Open_port(info, port)); }
void Close_port(const char* port) { check(MPI_Close_port(port)); }
void Lookup_name(const char* service, const Info& info, char* port) {
  check(MPI_Lookup_name(service, info, port));
}
void Publish_name(const char* service, const Info& info, const char* port) {
  check(MPI_Publish_name(service, info, port));
}
void Unpublish_name(const char* service, const Info& info, const char* port) {
  check(MPI_Unpublish_name(service, info, port));
}

}  // namespace MPI
// NOLINTEND(readability-identifier-naming)
