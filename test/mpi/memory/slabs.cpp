// The memory of allocated windows.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "mpi/memory/measures.hpp"

using namespace test;

namespace {

struct Window {
  MPI_Win handle = MPI_WIN_NULL;
  char* base = nullptr;

  int allocate(long bytes, MPI_Comm comm = MPI_COMM_WORLD, MPI_Info info = MPI_INFO_NULL) {
    return MPI_Win_allocate(bytes, 1, info, comm, static_cast<void*>(&base), &handle);
  }
  // Empty for a rank on another node.
  [[nodiscard]] std::span<char> part(int owner) const {
    MPI_Aint bytes = 0;
    int unit = 0;
    char* start = nullptr;
    OK(MPI_Win_shared_query(handle, owner, &bytes, &unit, static_cast<void*>(&start)));
    return {start, static_cast<std::size_t>(bytes)};
  }
  void free() { OK(MPI_Win_free(&handle)); }
};

MPI_Comm own_node() {
  MPI_Comm node = MPI_COMM_NULL;
  OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  return node;
}

// Each rank fills its part, and then reads the end of the next rank's.
void fill_and_check(const Window& window, long bytes) {
  std::fill_n(window.base, bytes, static_cast<char>(rank + 1));
  const int next = (rank + 1) % size;
  char last = 0;
  OK(MPI_Win_fence(0, window.handle));
  OK(MPI_Get(&last, 1, MPI_CHAR, next, bytes - 1, 1, MPI_CHAR, window.handle));
  OK(MPI_Win_fence(0, window.handle));
  CHECK(last == next + 1 && window.base[0] == rank + 1);
}

void use_and_free(long bytes) {
  Window window;
  OK(window.allocate(bytes));
  fill_and_check(window, bytes);
  window.free();
}

// While rank 0 does that, the others must get every small window that they ask for.
template <class Work>
void beside_small_windows(const Work& work) {
  OK(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 0) work();
  MPI_Request finished = MPI_REQUEST_NULL;
  OK(MPI_Ibarrier(MPI_COMM_WORLD, &finished));
  for (int done = 0; done == 0;) {
    Window window;
    OK(window.allocate(100, MPI_COMM_SELF));
    window.free();
    OK(MPI_Test(&finished, &done, MPI_STATUS_IGNORE));
  }
}

long mebibytes_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::atol(text) * kMebi : 0;
}

}  // namespace

MPI_CASE(slabs, shared_parts_follow_each_other) {
  MPI_Comm node = own_node();
  int members = 0;
  int own = 0;
  OK(MPI_Comm_size(node, &members));
  OK(MPI_Comm_rank(node, &own));
  for (const long step : {3, 5001, 3, 5001}) {
    Window window;
    OK(MPI_Win_allocate_shared(step * own, 1, MPI_INFO_NULL, node, static_cast<void*>(&window.base),
                               &window.handle));
    std::fill_n(window.base, step * own, static_cast<char>(own));
    OK(MPI_Win_fence(0, window.handle));
    for (int owner = 1; owner < members; ++owner) {
      const std::span<char> part = window.part(owner);
      CHECK_EQ(std::ranges::count(part, owner), step * owner);
      CHECK(owner == 1 || window.part(owner - 1).end() == part.begin());
    }
    window.free();
  }
  OK(MPI_Comm_free(&node));
}

MPI_CASE(slabs, each_part_is_aligned_as_its_rank_asks) {
  for (const long bytes : {1, 10000}) {
    for (const long most : {512L, 65536L, 8 * kMebi}) {
      const long alignment = most >> rank;
      Window window;
      OK(window.allocate(bytes, MPI_COMM_WORLD,
                         Hint("mpi_minimum_memory_alignment", std::to_string(alignment))));
      CHECK_EQ(reinterpret_cast<std::uintptr_t>(window.base) % alignment, 0);
      fill_and_check(window, bytes);
      window.free();
    }
  }
}

MPI_CASE(slabs, one_ranks_excess_fails_on_all_and_the_job_goes_on) {
  for (const long bytes : {1L << 50, INT64_MAX}) {
    CHECK_CLASS(Window().allocate(rank == size - 1 ? bytes : 8), MPI_ERR_NO_MEM);
    use_and_free(kMebi);
  }
}

MPI_CASE(slabs, a_hopeless_request_costs_no_other_rank_its_window) {
  beside_small_windows([] {
    for (int round = 0; round < 200; ++round) {
      CHECK_CLASS(Window().allocate(1L << 50, MPI_COMM_SELF), MPI_ERR_NO_MEM);
    }
  });
}

// Pages go to the NUMA node of the process that touches them first.
MPI_CASE(slab_use, each_rank_commits_its_own_part_and_no_other) {
  use_and_free(8);
  const long shared = shared_bytes();
  const long touched = touched_bytes();
  Window window;
  OK(window.allocate(6 * kMebi));
  CHECK(std::abs(touched_bytes() - touched - 6 * kMebi) < 3 * kMebi);
  CHECK(shared_bytes() - shared >= 5 * kMebi * size);
  window.free();
}

// Run with a heap of 64 MiB, which such a window is too large for.
MPI_CASE(slab_use, a_large_window_adds_one_mapping_and_leaves_nothing) {
  const long shared = shared_bytes();
  const long mapped = mappings();
  const long open = descriptors();
  Window window;
  OK(window.allocate(20 * kMebi));
  CHECK_EQ(mappings(), mapped + 1);
  CHECK_EQ(descriptors(), open);
  window.free();
  CHECK_EQ(mappings(), mapped);
  CHECK(shared_bytes() - shared < 2 * kMebi);
}

MPI_CASE(slab_use, a_freed_slab_is_reused_but_few_are_kept) {
  const long shared = shared_bytes();
  std::vector<Window> windows(40);
  for (Window& window : windows) OK(window.allocate(kMebi / 2));
  for (Window& window : windows) window.free();
  const long kept = shared_bytes();
  CHECK(kept - shared < 8 * kMebi);
  OK(windows[0].allocate(kMebi / 2));
  CHECK(shared_bytes() - kept < kMebi / 2);
  windows[0].free();
}

// Each of the four ranks is dealt to one of two domains.
MPI_CASE(domains, a_slab_holds_the_ranks_of_one_domain) {
  Window window;
  OK(window.allocate(kMebi));
  for (int owner = 0; owner < size; ++owner) {
    CHECK_EQ(window.part(owner).size(), owner / 2 == rank / 2 ? kMebi : 0);
  }
  fill_and_check(window, kMebi);
  window.free();
}

MPI_CASE(many, small_windows_add_no_mappings) {
  std::vector<Window> windows(100000);
  const long shared = shared_bytes();
  const long mapped = mappings();
  const long open = descriptors();
  for (std::size_t i = 0; i < windows.size(); ++i) {
    OK(windows[i].allocate(64));
    windows[i].base[63] = static_cast<char>(i + rank);
  }
  CHECK(mappings() < mapped + 20);
  CHECK_EQ(descriptors(), open);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    CHECK(windows[i].base[63] == static_cast<char>(i + rank));
    windows[i].free();
  }
  CHECK(shared_bytes() - shared < 24 * kMebi);
}

// For test_limits.py. Each rank asks in vain for $REFUSED MiB, and then gets $GRANTED MiB.
MPI_CASE(limited, windows) {
  if (const long bytes = mebibytes_in("REFUSED")) {
    const int code = Window().allocate(bytes);
    CHECK_CLASS(code, MPI_ERR_NO_MEM);
    std::array<char, MPI_MAX_ERROR_STRING> message{};
    int length = 0;
    OK(MPI_Error_string(code, message.data(), &length));
    std::puts(message.data());
  }
  for (int round = 0; round < 3; ++round) use_and_free(mebibytes_in("GRANTED") + 8);
  void* memory = nullptr;
  OK(MPI_Alloc_mem(1000, MPI_INFO_NULL, static_cast<void*>(&memory)));
  OK(MPI_Free_mem(memory));
}

// Any one of the windows fits, but not all.
MPI_CASE(limited, rivals) {
  Window window;
  const int code = window.allocate(mebibytes_in("GRANTED"), MPI_COMM_SELF);
  if (code != MPI_SUCCESS) CHECK_CLASS(code, MPI_ERR_NO_MEM);
  std::puts(code == MPI_SUCCESS ? "granted" : "refused");
  OK(MPI_Barrier(MPI_COMM_WORLD));
  if (code == MPI_SUCCESS) window.free();
}

// Rank 0's window takes more than half of the room.
MPI_CASE(limited, bystanders) {
  beside_small_windows([] {
    for (int round = 0; round < 3; ++round) {
      Window window;
      OK(window.allocate(mebibytes_in("GRANTED"), MPI_COMM_SELF));
      window.free();
    }
  });
}

MPI_CASE(limited, shared_window) {
  const long bytes = mebibytes_in("GRANTED");
  Window window;
  OK(MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                             static_cast<void*>(&window.base), &window.handle));
  fill_and_check(window, bytes);
  window.free();
}
