// MPI_Alloc_mem, and the info keys for kinds of memory.

#include <spawn.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "mpi/memory/blocks.hpp"
#include "mpid/restrictions.hpp"

using namespace test;

namespace {

std::span<char> allocate(long bytes, MPI_Info info = MPI_INFO_NULL) {
  char* memory = nullptr;
  OK(MPI_Alloc_mem(bytes, info, static_cast<void*>(&memory)));
  return {memory, static_cast<std::size_t>(bytes)};
}

void free_mem(void* block) { OK(MPI_Free_mem(block)); }

std::string value_of(MPI_Info info, const char* key) {
  std::array<char, MPI_MAX_INFO_VAL + 1> value{};
  int length = value.size();
  int found = 0;
  OK(MPI_Info_get_string(info, key, &length, value.data(), &found));
  if (info != MPI_INFO_ENV) OK(MPI_Info_free(&info));
  return found != 0 ? value.data() : "(none)";
}

std::string comm_value(MPI_Comm comm, const char* key) {
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Comm_get_info(comm, &info));
  return value_of(info, key);
}

std::string session_value(MPI_Info given, const char* key) {
  MPI_Session session = MPI_SESSION_NULL;
  OK(MPI_Session_init(given, MPI_ERRORS_RETURN, &session));
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Session_get_info(session, &info));
  std::string value = value_of(info, key);

  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Group_from_session_pset(session, "mpi://SELF", &group));
  OK(MPI_Comm_create_from_group(group, "kinds", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
  CHECK(comm_value(comm, key) == value);
  OK(MPI_Comm_free(&comm));
  OK(MPI_Group_free(&group));
  OK(MPI_Session_finalize(&session));
  return value;
}

constexpr const char* kKinds = "mpi_memory_alloc_kinds";
constexpr const char* kAsserted = "mpi_assert_memory_alloc_kinds";

}  // namespace

MPI_CASE(heap, blocks_are_aligned_and_never_overlap) {
  std::mt19937 random(rank);
  std::vector<std::span<char>> blocks(60);
  const auto mark = [](std::size_t slot) { return static_cast<char>(1 + slot + 61L * rank); };
  for (int round = 0; round < 2000; ++round) {
    const std::size_t slot = random() % blocks.size();
    CHECK(holds(blocks[slot], mark(slot)));
    OK(MPI_Free_mem(blocks[slot].data()));
    const unsigned long alignment = 1UL << (round % 4 == 0 ? random() % 24 : 0);
    const unsigned long most = 1UL << random() % 20;
    blocks[slot] = allocate(static_cast<long>(random() % most),
                            Hint("mpi_minimum_memory_alignment", std::to_string(alignment)));
    CHECK_EQ(reinterpret_cast<std::uintptr_t>(blocks[slot].data()) % std::max(alignment, 64UL), 0);
    std::ranges::fill(blocks[slot], mark(slot));
  }
  for (const std::span<char> block : blocks) OK(MPI_Free_mem(block.data()));
}

MPI_CASE(heap, a_wrong_address_is_refused) {
  const std::span<char> block = allocate(1000);
  CHECK_CLASS(MPI_Free_mem(&block[64]), MPI_ERR_BASE);
  OK(MPI_Free_mem(block.data()));
}

MPI_CASE(heap, freed_blocks_of_any_size_serve_later_ones_whole) {
  for (long bytes = 1; bytes < kMebi; bytes += bytes / 16 + 1) {
    const std::array blocks{allocate(bytes), allocate(bytes), allocate(bytes)};
    for (char mark = 0; const std::span<char> block : blocks) std::ranges::fill(block, ++mark);
    for (char mark = 0; const std::span<char> block : blocks) CHECK(holds(block, ++mark));
    for (const std::span<char> block : blocks) free_mem(block.data());
  }
}

MPI_CASE(heap_use, a_block_cannot_be_freed_twice) {
  const std::span<char> block = allocate(1000);
  free_mem(block.data());
  CHECK_CLASS(MPI_Free_mem(block.data()), MPI_ERR_BASE);
}

MPI_CASE(heap, a_forked_child_has_its_own) {
  const std::span<char> block = allocate(100000);
  fork_and_free(allocate(10), free_mem);
  fork_and_free(block, free_mem);
}

// Run without cross-memory attach. Any way with two copies would need the sender, and hang.
MPI_CASE(heap_use, a_long_message_is_copied_straight_from_the_senders_block) {
  const Turns turns;
  const std::span<char> block = allocate(4 * kMebi);
  std::ranges::fill(block, static_cast<char>(rank + 1));
  if (rank == 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;
    OK(MPI_Isend(block.data(), 4 * kMebi, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request));
    OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    turns.give(1);
    Turns::await();
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  } else {
    Turns::await();
    OK(MPI_Recv(block.data(), 4 * kMebi, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    turns.give(0);
  }
  CHECK(holds(block, 1));
  OK(MPI_Free_mem(block.data()));
}

MPI_CASE(heap_use, a_child_has_a_large_block_as_it_was) {
  if (rank == 0) fork_and_free(allocate(65 * kMebi), free_mem);
}

MPI_CASE(heap_use, a_fork_gives_no_memory_to_untouched_pages) {
  const std::span<char> block = allocate(64 * kMebi);
  block[32 * kMebi] = 'm';
  const long before = shared_bytes();
  const pid_t child = fork();
  if (child == 0) {
    std::vector<unsigned char> resident(16 * kMebi / getpagesize());
    char* const page = &block[kMebi] - reinterpret_cast<std::uintptr_t>(&block[kMebi]) % kMebi;
    const bool good = mincore(page, 16 * kMebi, resident.data()) == 0 &&
                      std::ranges::count(resident, 1) < std::ssize(resident) / 2;
    _exit(good && block[32 * kMebi] == 'm' ? 0 : 1);
  }
  CHECK_EQ(status_of(child), 0);
  CHECK(shared_bytes() - before < kMebi);
  OK(MPI_Free_mem(block.data()));
}

MPI_CASE(heap_use, a_core_dump_has_this_ranks_blocks_while_they_last) {
  const std::span<char> block = allocate(32 * kMebi);
  CHECK(is_dumped(&block.front()) && is_dumped(&block.back()));
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Win_create(block.data(), kMebi, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  MPI_Aint bytes = 0;
  int unit = 0;
  char* others = nullptr;
  OK(MPI_Win_shared_query(win, 1 - rank, &bytes, &unit, static_cast<void*>(&others)));
  CHECK(bytes == kMebi && !is_dumped(others));
  OK(MPI_Win_free(&win));
  OK(MPI_Free_mem(block.data()));
  CHECK(!is_dumped(&block[16 * kMebi]));
}

MPI_CASE(heap_use, memory_is_taken_when_touched_and_goes_back_when_freed) {
  const long before = shared_bytes();
  const std::span<char> block = allocate(32 * kMebi);
  CHECK(shared_bytes() - before < kMebi);
  std::ranges::fill(block, 1);
  CHECK(shared_bytes() - before > 31 * kMebi * size);
  OK(MPI_Free_mem(block.data()));
  CHECK(shared_bytes() - before < kMebi);
}

MPI_CASE(heap_use, many_blocks_add_few_mappings_and_go_back_in_any_order) {
  std::vector<std::span<char>> blocks(100000);
  const long before = shared_bytes();
  const long mapped = mappings();
  for (std::span<char>& block : blocks) std::ranges::fill(block = allocate(400), 1);
  CHECK(mappings() <= mapped + 128);
  CHECK(shared_bytes() - before > 30 * kMebi * size);
  std::ranges::shuffle(blocks, std::mt19937(rank));
  for (const std::span<char> block : blocks) OK(MPI_Free_mem(block.data()));
  CHECK(shared_bytes() - before < 12 * kMebi * size);
  CHECK_CLASS(MPI_Free_mem(blocks[0].data()), MPI_ERR_BASE);
}

// Run with TERN_MEMORY_ALLOC_KINDS=cuda:device,mpi:alloc_mem.
MPI_CASE(kinds, the_launchers_request_is_the_default_and_devices_are_not_granted) {
  CHECK(value_of(MPI_INFO_ENV, kKinds) == "cuda:device,mpi:alloc_mem");
  CHECK(comm_value(MPI_COMM_WORLD, kKinds) == "mpi,system,mpi:alloc_mem");
  CHECK(session_value(MPI_INFO_NULL, kKinds) == "mpi,system,mpi:alloc_mem");
  CHECK(session_value(Hint(kKinds, "rocm, mpi:win_allocate"), kKinds) ==
        "mpi,system,mpi:win_allocate");
}

MPI_CASE(kinds, a_sessions_assertion_is_kept_if_supported) {
  CHECK(session_value(MPI_INFO_NULL, kAsserted) == "(none)");
  CHECK(session_value(Hint(kAsserted, "system"), kAsserted) == "system");
  CHECK(session_value(Hint(kAsserted, "system,cuda"), kAsserted) == "(none)");
}

// For test_limits.py, in a mount namespace. MEMINFO leaves no room for a copy of the block.
MPI_CASE(limited, fork) {
  const std::span<char> block = allocate(40 * kMebi);
  std::ranges::fill(block, 'a');
  CHECK_EQ(mount(std::getenv("MEMINFO"), "/proc/meminfo", nullptr, MS_BIND, nullptr), 0);
  CHECK_EQ(std::system("true"), 0);  // NOLINT(cert-env33-c): the call under test
  std::string name = "true";
  const std::array<char*, 2> words{name.data(), nullptr};
  pid_t child = 0;
  CHECK_EQ(posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ), 0);
  CHECK_EQ(status_of(child), 0);
  child = fork();
  if (child == 0) _exit(0);
  CHECK_EQ(WEXITSTATUS(status_of(child)), 1);
  CHECK(holds(block, 'a'));
  OK(MPI_Free_mem(block.data()));
}

// For test_limits.py, which leaves the job a reduced segment, or one rank no room for the heap.
MPI_CASE(limited, messages) {
  for (long bytes = 1; bytes < 2 * kMebi; bytes += bytes / 2 + 1) {
    const std::span<char> out = allocate(bytes);
    std::vector<char> in(bytes);
    std::ranges::fill(out, static_cast<char>(rank + 1));
    const int source = (rank + size - 1) % size;
    OK(MPI_Sendrecv(out.data(), bytes, MPI_CHAR, (rank + 1) % size, 0, in.data(), bytes, MPI_CHAR,
                    source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK(holds(in, static_cast<char>(source + 1)));
    OK(MPI_Bcast(out.data(), bytes, MPI_CHAR, 0, MPI_COMM_WORLD));
    CHECK(holds(out, 1));
    OK(MPI_Free_mem(out.data()));
  }
}
