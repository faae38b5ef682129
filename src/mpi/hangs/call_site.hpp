// Which MPI call this thread is in. It is read from the stack, so that no call has to record it.
#pragma once

#include <string>

namespace tern::mpi {

struct CallSite {
  std::string call;   // the innermost; empty if there is none
  std::string place;  // "file+offset" of the code that made it, as addr2line takes them
};

CallSite find_call_site();

}  // namespace tern::mpi
