#include "mpi/io/agreement.hpp"

#include <algorithm>

namespace tern::io {

void require_same(Comm& comm, Count value, std::string_view argument) {
  const std::vector<Count> all = from_all(comm, value);
  const auto odd = std::find_if(all.begin(), all.end(), [&](Count each) { return each != all[0]; });
  if (odd != all.end()) {
    fail(MPI_ERR_NOT_SAME, "{} is {} on rank 0 but {} on rank {}; it must be the same on all",
         argument, all[0], *odd, odd - all.begin());
  }
}

void share_failure(Comm& comm, const Error* own) {
  const std::vector<int> classes =
      from_all(comm, own != nullptr ? recorded_class(own->code()) : MPI_SUCCESS);
  const auto failed =
      std::find_if(classes.begin(), classes.end(), [](int each) { return each != MPI_SUCCESS; });
  if (failed == classes.end()) return;
  const auto rank = static_cast<int>(failed - classes.begin());
  std::string message = own != nullptr ? own->what() : "";
  message.resize(MPI_MAX_ERROR_STRING);
  coll::broadcast(comm, Buffer::of_bytes(message.data(), message.size()), rank);
  if (own != nullptr) throw Error(own->code(), own->what());
  fail(*failed, "rank {}: {}", rank, message.c_str());
}

}  // namespace tern::io
