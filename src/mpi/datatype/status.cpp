#include "mpi/datatype/status.hpp"

#include "api/datatype.hpp"

namespace tern::mpi {

void get_count(const MPI_Status& status, Datatype& datatype, Count& count) {
  const auto bytes = static_cast<Count>(status_bytes(status));
  if (datatype.size == 0) {
    count = bytes == 0 ? 0 : MPI_UNDEFINED;
  } else {
    count = bytes % datatype.size == 0 ? bytes / datatype.size : MPI_UNDEFINED;
  }
}

void get_elements(const MPI_Status& status, Datatype& datatype, Count& count) {
  count = datatype.elements_in(static_cast<Count>(status_bytes(status)));
  if (count < 0) count = MPI_UNDEFINED;
}

void status_set_elements(MPI_Status& status, Datatype& datatype, Count count) {
  if (datatype.size == 0 && count != 0) {
    fail(MPI_ERR_COUNT, "count is {}, but the datatype has no elements; use 0", count);
  }
  set_status_bytes(status, count == 0 ? 0 : datatype.bytes_of(count), status_cancelled(status));
}

}  // namespace tern::mpi
