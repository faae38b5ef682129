#include "mpi/errors/abort.hpp"

#include <unistd.h>

#include "api/environment.hpp"
#include "mpi/errors/streams.hpp"
#include "pmi/client.hpp"
#include "stats/statistics.hpp"

namespace tern::mpi {

void abort_job(int status, std::string_view reason) {
  stats::refresh();
  flush_streams();
  try {
    pmi::client().abort(status, reason);
  } catch (const std::exception&) {
    warn("{}", reason);  // the launcher itself is what failed
  }
  _exit(status);
}

void abort(MPI_Comm /*comm*/, int errorcode) {
  abort_job(errorcode, fmt::format("MPI_Abort was called with error code {}", errorcode));
}

}  // namespace tern::mpi
