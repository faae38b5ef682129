#include "mpi/io/agreement.hpp"

#include <algorithm>

namespace tern::io {

bool same_on_all(Comm& comm, Count value) {
  const auto [greatest, inverse_of_least] = greatest_of_all(comm, {value, ~value});
  return greatest == ~inverse_of_least;
}

void require_same(Comm& comm, Count value, std::string_view argument) {
  if (same_on_all(comm, value)) return;
  const std::vector<Count> all = from_all(comm, value);
  const auto odd = std::find_if(all.begin(), all.end(), [&](Count each) { return each != all[0]; });
  fail(MPI_ERR_NOT_SAME, "{} is {} on rank 0 but {} on rank {}; it must be the same on all",
       argument, all[0], *odd, odd - all.begin());
}

Verdict Verdict::of(int code, std::string_view text) noexcept {
  Verdict verdict{recorded_class(code)};
  text.copy(verdict.message.data(), verdict.message.size() - 1);
  return verdict;
}

Error Verdict::heard_from(int rank) const {
  return {error_class, fmt::format("rank {}: {}", rank, message.data())};
}

void share_failure(Comm& comm, const Error* own) {
  const Count failed = own != nullptr ? comm.rank() : comm.size();
  const auto lowest = static_cast<int>(-greatest_of_all(comm, {-failed})[0]);
  if (lowest == comm.size()) return;
  Verdict verdict = own != nullptr ? Verdict::of(own->code(), own->what()) : Verdict{};
  coll::broadcast(comm, Buffer::of_bytes(&verdict, sizeof verdict), lowest);
  throw own != nullptr ? Error(own->code(), own->what()) : verdict.heard_from(lowest);
}

}  // namespace tern::io
