// Ending the job in error.
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

#include "api/environment.hpp"
#include "mpi/environment/state.hpp"
#include "pmi/client.hpp"

namespace tern::mpi {
namespace {

// Flushing all streams takes each one's lock, which a thread holds for as long as it waits for
// input. So another thread does that, and is given a limited time.
void flush_streams() {
  constexpr int kPatienceSeconds = 2;
  std::fflush(stdout);
  const auto flush_all = [](void* nothing) {
    std::fflush(nullptr);
    return nothing;
  };
  pthread_t flusher;
  if (pthread_create(&flusher, nullptr, flush_all, nullptr) != 0) {
    flush_all(nullptr);
    return;
  }
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += kPatienceSeconds;
  pthread_timedjoin_np(flusher, nullptr, &deadline);
}

}  // namespace

void abort_job(int status, std::string_view reason) {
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
