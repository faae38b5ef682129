#include "mpi/arguments/handles.hpp"

#include <array>

#include "comm/error_handler.hpp"
#include "comm/group.hpp"
#include "mpi/arguments/environment_info.hpp"
#include "mpid/ch3/lock.hpp"

namespace tern::mpi {
namespace {

struct HandleKind {
  int null_handle;
  const char* null_name;
  const char* noun;
  int error_class;
};

constexpr std::array<HandleKind, 10> kKinds{{
    {MPI_COMM_NULL, "MPI_COMM_NULL", "a communicator", MPI_ERR_COMM},
    {MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL", "a datatype", MPI_ERR_TYPE},
    {MPI_ERRHANDLER_NULL, "MPI_ERRHANDLER_NULL", "an error handler", MPI_ERR_ERRHANDLER},
    {MPI_GROUP_NULL, "MPI_GROUP_NULL", "a group", MPI_ERR_GROUP},
    {MPI_INFO_NULL, "MPI_INFO_NULL", "an info object", MPI_ERR_INFO},
    {MPI_OP_NULL, "MPI_OP_NULL", "an operation", MPI_ERR_OP},
    {MPI_REQUEST_NULL, "MPI_REQUEST_NULL", "a request", MPI_ERR_REQUEST},
    {MPI_SESSION_NULL, "MPI_SESSION_NULL", "a session", MPI_ERR_SESSION},
    {MPIX_STREAM_NULL, "MPIX_STREAM_NULL", "a stream", MPI_ERR_ARG},
    {MPI_WIN_NULL, "MPI_WIN_NULL", "a window", MPI_ERR_WIN},
}};

// What the handle's bits claim it to be, or null.
const HandleKind* kind_of(int handle) {
  constexpr int kKindBits = 0x3c000000;
  for (const HandleKind& kind : kKinds) {
    if (kind.null_handle == (handle & kKindBits)) return &kind;
  }
  return nullptr;
}

}  // namespace

void detail::bad_handle(int handle, int null_handle, const char* argument) {
  if (null_handle == 0) {  // files alone have no kind in their bits
    if (handle == 0) fail(MPI_ERR_FILE, "{} is MPI_FILE_NULL, but must be an open file", argument);
    fail(MPI_ERR_FILE, "{} is not an open file; it has been closed, or is uninitialised", argument);
  }
  const HandleKind& wanted = *kind_of(null_handle);
  const HandleKind* given = kind_of(handle);
  if (given != nullptr && handle == given->null_handle) {
    fail(wanted.error_class, "{} is {}, but must be {}", argument, given->null_name, wanted.noun);
  }
  if (given == &wanted && (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF)) {
    fail(MPI_ERR_COMM, "{} is {}, which exists only between MPI_Init and MPI_Finalize", argument,
         handle == MPI_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
  }
  const auto bits = static_cast<unsigned>(handle);
  if (given != nullptr && given != &wanted) {
    fail(wanted.error_class, "{} ({:#x}) looks like {}, but must be {}; check the arguments' order",
         argument, bits, given->noun, wanted.noun);
  }
  fail(wanted.error_class, "{} ({:#x}) is not {}; {}", argument, bits, wanted.noun,
       given != nullptr && handle < 0 ? "it has probably been freed" : "it may be uninitialised");
}

void detail::not_freeable(int null_handle, const char* argument) {
  fail(kind_of(null_handle)->error_class, "{} is predefined, and cannot be freed", argument);
}

void detail::define_on_demand(int handle) {
  const ch3::Locked locked;  // MPI_Win_post, say, holds only a channel
  define_error_handlers();
  if (handle == MPI_GROUP_EMPTY) Group::empty();
  if (handle == MPI_INFO_ENV) environment_info();
}

}  // namespace tern::mpi
