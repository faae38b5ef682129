// The accessors of MPI_Status.

#include "mpi/datatype/status.hpp"

#include "api/pt2pt.hpp"

namespace tern::mpi {

void test_cancelled(const MPI_Status& status, bool& flag) { flag = status_cancelled(status); }

void status_set_cancelled(MPI_Status& status, bool flag) {
  set_status_bytes(status, status_bytes(status), flag);
}

void status_get_source(const MPI_Status& status, int& source) { source = status.MPI_SOURCE; }

void status_set_source(MPI_Status& status, int source) { status.MPI_SOURCE = source; }

void status_get_tag(const MPI_Status& status, int& tag) { tag = status.MPI_TAG; }

void status_set_tag(MPI_Status& status, int tag) { status.MPI_TAG = tag; }

void status_get_error(const MPI_Status& status, int& error) { error = status.MPI_ERROR; }

void status_set_error(MPI_Status& status, int error) { status.MPI_ERROR = error; }

}  // namespace tern::mpi
