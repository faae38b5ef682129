#include "coll/execution/failure.hpp"

#include <algorithm>
#include <array>

#include "coll/core/tags.hpp"
#include "mpid/ch3/transfer.hpp"

namespace tern::coll {

namespace {

// By failure_tag's index. The last stands for all the rest too.
constexpr std::array kNoticeClasses{MPI_ERR_PROC_ABORTED, MPI_ERR_NO_MEM, MPI_ERR_TRUNCATE,
                                    MPI_ERR_COUNT,        MPI_ERR_ROOT,   MPI_ERR_OTHER};

const char* cause_of(int error_class) noexcept {
  switch (error_class) {
    case MPI_ERR_PROC_ABORTED:
      return "a member of the communicator is lost; free the communicator";
    case MPI_ERR_NO_MEM:
      return "a rank ran out of memory";
    case MPI_ERR_TRUNCATE:
    case MPI_ERR_COUNT:
      return "ranks disagree on a number of bytes; counts and datatypes must describe the same "
             "data on every rank";
    case MPI_ERR_ROOT:
      return "ranks disagree on the root; every rank must give the same root";
    default:
      return "its own error says why";
  }
}

}  // namespace

void send_notice(Comm& comm, int rank, int error) {
  const auto* const listed =
      std::find(kNoticeClasses.begin(), kNoticeClasses.end() - 1, recorded_class(error));
  const int tag = failure_tag(static_cast<int>(listed - kNoticeClasses.begin()));
  ch3::start_send(comm, Buffer::of_bytes(nullptr, 0), rank, tag).release();
}

int take_notice(Comm& comm, int rank) noexcept try {
  for (int index = 0; index < std::ssize(kNoticeClasses); ++index) {
    const std::optional<ch3::Status> found = ch3::probe(comm, rank, failure_tag(index));
    if (!found || found->error != MPI_SUCCESS) continue;
    ch3::start_receive(comm, Buffer::of_bytes(nullptr, 0), rank, failure_tag(index)).release();
    return failure_at(rank, kNoticeClasses[index]);
  }
  return MPI_SUCCESS;
} catch (const std::exception& failure) {
  return record_failure(failure);
}

int failure_at(int rank, int error_class) noexcept {
  return error_of([&] {
    fail(error_class, "rank {} could not do its part in this call: {}", rank,
         cause_of(error_class));
  });
}

void remember_failure(Comm& comm, int error) noexcept {
  if (recorded_class(error) != MPI_ERR_PROC_ABORTED) return;
  comm.lost_member = true;
  if (comm.is_inter()) comm.local->lost_member = true;
}

int earlier_death() noexcept {
  return error_of([] {
    fail(MPI_ERR_PROC_ABORTED, "an earlier collective failed: {}", cause_of(MPI_ERR_PROC_ABORTED));
  });
}

}  // namespace tern::coll
