#include "mpi/communicator/lifetime.hpp"

#include "api/communicator.hpp"
#include "mpi/attributes/attributes.hpp"
#include "mpi/pt2pt/buffered.hpp"

namespace tern::mpi {

void strip(Comm& comm) {
  delete_attributes(comm);
  if (comm.send_buffer) detach_send_buffer(comm.send_buffer);
}

void retire(Comm& comm) {
  if (comm.is_predefined()) detail::not_freeable(MPI_COMM_NULL, "comm");
  strip(comm);
}

void comm_free(Comm& comm) { strip(comm); }

}  // namespace tern::mpi
