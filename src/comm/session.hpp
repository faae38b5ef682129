// A session: data only. Groups and communicators keep theirs alive after it has been finalized.
#pragma once

#include <memory>
#include <string>

#include "comm/error_handler.hpp"
#include "comm/part.hpp"
#include "util/counted.hpp"
#include "util/handle.hpp"

namespace tern {

class Session : public Counted, public Handled<Session, MPI_SESSION_NULL> {
 public:
  Ref<ErrorHandler> error_handler;
  int thread_level = MPI_THREAD_SINGLE;
  std::string memory_kinds;           // the value of mpi_memory_alloc_kinds
  std::string asserted_memory_kinds;  // empty unless asserted

  std::unique_ptr<CommPart> send_buffer;  // src/mpi/pt2pt's, while one is attached
};

}  // namespace tern
