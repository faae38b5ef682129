// What is left once MPI has been finalized. A leak checker passes over memory that a global or a
// pool still points to, so these cases weigh the heap instead.
#include <malloc.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "harness/cases.hpp"
#include "leaks/chapters.hpp"
#include "mpi/memory/measures.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace test {
namespace {

// For the device, the predefined objects and the settings, which last until exit.
constexpr long kLastingBytes = 384 << 10;

// A connection lasts until exit too, and keeps the room that its output has needed.
int heavy_load() { return std::getenv("TERN_NOLOCAL") == nullptr ? 10000 : 500; }

long heap_bytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return static_cast<long>(__sanitizer_get_current_allocated_bytes());
  }
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<long>(heap.uordblks + heap.hblkhd);
}

long shared_mappings() {
  std::ifstream maps("/proc/self/maps");
  long count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find("memfd:") != line.npos;
  return count;
}

void run_session(int load) {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
  OK(MPI_Comm_create_from_group(group, "leaks", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
  OK(MPI_Group_free(&group));
  use_each_chapter(comm, load);
  OK(MPI_Comm_disconnect(&comm));
  OK(MPI_Session_finalize(&session));
}

void check_little_is_left(long before) {
  const long left = heap_bytes() - before;
  std::printf("rank %d keeps %ld bytes\n", rank, left);
  CHECK(left > 0 && left < kLastingBytes);  // 0 would mean that the scales are broken
}

}  // namespace

MPI_CASE(bare_world, little_is_left_of_a_heavy_load) {
  const long before = heap_bytes();
  OK(MPI_Init(nullptr, nullptr));
  use_each_chapter(MPI_COMM_WORLD, heavy_load());
  OK(MPI_Finalize());
  check_little_is_left(before);
}

MPI_CASE(bare_sessions, little_is_left_of_a_heavy_load) {
  const long before = heap_bytes();
  run_session(heavy_load());
  check_little_is_left(before);
}

// A leak, however small, adds to every round. Timing moves the figures of only a few.
MPI_CASE(bare_sessions, nothing_adds_up) {
  constexpr int kRounds = 10;
  std::array<long, 3> last{};
  std::array<int, 3> rises{};
  for (int round = 0; round < kRounds; ++round) {
    run_session(20);
    const std::array now{heap_bytes(), descriptors(), shared_mappings()};
    for (std::size_t i = 0; i < now.size(); ++i) rises[i] += now[i] > last[i];
    last = now;
  }
  const auto [of_heap, of_descriptors, of_mappings] = rises;
  CHECK(of_heap < kRounds - 1);
  CHECK(of_descriptors < kRounds - 1);
  CHECK(of_mappings < kRounds - 1);
}

}  // namespace test
