// Runs random programs: alone, in several threads at once, and with spawned processes.
// RANDOM_SEED is the first seed, and RANDOM_SECONDS how long to go on with the next ones.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "stress/random_program.hpp"

namespace test {
namespace {

constexpr int kSteps = 20;

long number_from(const char* variable, long otherwise) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::atol(text) : otherwise;
}

void run_in_threads(long seed) {
  std::array<MPI_Comm, 3> comms{};
  for (MPI_Comm& comm : comms) OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  {
    std::vector<std::jthread> threads;
    threads.reserve(comms.size());
    for (MPI_Comm comm : comms) {
      threads.emplace_back(
          [comm, own = seed * 3 + threads.size()] { RandomProgram(comm, own).run(kSteps / 2); });
    }
  }
  for (MPI_Comm& comm : comms) OK(MPI_Comm_free(&comm));
}

void run_with_other_job(MPI_Comm other, bool is_child, long seed) {
  MPI_Comm both = MPI_COMM_NULL;
  OK(MPI_Intercomm_merge(other, is_child ? 1 : 0, &both));
  OK(MPI_Bcast(&seed, 1, MPI_LONG, 0, both));
  RandomProgram(both, seed).run(kSteps);
  OK(MPI_Comm_disconnect(&both));
  OK(MPI_Comm_disconnect(&other));
}

void run_with_children(long seed) {
  char suite[] = "child";
  std::array<char*, 2> arguments{suite, nullptr};
  MPI_Comm children = MPI_COMM_NULL;
  OK(MPI_Comm_spawn(program, arguments.data(), 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                    MPI_ERRCODES_IGNORE));
  run_with_other_job(children, false, seed);
}

void run_seeds(bool threaded) {
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  const long first = number_from("RANDOM_SEED", 1);
  const double end = MPI_Wtime() + static_cast<double>(number_from("RANDOM_SECONDS", 0));
  long seed = first;
  for (int more = 1; more != 0; ++seed) {
    if (rank == 0) std::printf("seed %ld\n", seed), std::fflush(stdout);
    if (seed % 8 == 0) {
      run_with_children(seed);
    } else if (threaded) {
      run_in_threads(seed);
    } else {
      RandomProgram(MPI_COMM_WORLD, seed).run(kSteps);
    }
    more = static_cast<int>(seed < first + 7 || MPI_Wtime() < end);
    OK(MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD));
  }
}

}  // namespace

MPI_CASE(random, programs) { run_seeds(false); }

MPI_CASE(brief, program) {
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  RandomProgram(MPI_COMM_WORLD, 1).run(kSteps);
}

MPI_CASE(threads_random, programs) { run_seeds(true); }

MPI_CASE(child, joins_its_parents) {
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  MPI_Comm parents = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&parents));
  run_with_other_job(parents, true, 0);
}

}  // namespace test
