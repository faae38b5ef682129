#include "mpi/tools/support.hpp"

#include "comm/comm.hpp"
#include "mpi/arguments/handles.hpp"

namespace tern::mpi::tools {

void refuse(int code) { throw Error(code, {}); }

void give_string(std::string_view text, char* buffer, int* length) noexcept {
  if (length == nullptr) return;
  if (buffer != nullptr && *length > 0) {
    text = text.substr(0, *length - 1);
    buffer[text.copy(buffer, text.size())] = '\0';
  }
  *length = static_cast<int>(text.size() + 1);
}

void check_info(MPI_Info info) { optional_object<Info>(info, "info"); }

Ref<ch3::MatchQueues> queues_behind(const void* obj_handle) {
  const auto* const handle = static_cast<const MPI_Comm*>(obj_handle);
  const Comm* const comm = handle != nullptr ? detail::held<Comm>(*handle) : nullptr;
  if (comm == nullptr) refuse(MPI_T_ERR_INVALID_HANDLE);
  return &comm->queues();
}

std::uintptr_t next_handle() noexcept {
  // The standard ABI keeps the first page for predefined handles.
  static std::uintptr_t last = 4096;
  return ++last;
}

}  // namespace tern::mpi::tools
