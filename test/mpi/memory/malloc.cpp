// malloc and its kin under mpiexec -shared-malloc.

#include <fcntl.h>
#include <linux/io_uring.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <memory>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "mpi/memory/blocks.hpp"

using namespace test;

namespace {

constexpr long kLeastShared = 256 << 10;

std::span<char> filled_block(long bytes, char value) {
  const std::span block(static_cast<char*>(std::malloc(bytes)), bytes);
  CHECK(block.data() != nullptr);
  std::ranges::fill(block, value);
  return block;
}

std::span<char> resized(std::span<char> block, long bytes) {
  void* const moved = std::realloc(block.data(), bytes);
  CHECK(moved != nullptr && static_cast<long>(malloc_usable_size(moved)) >= bytes);
  return {static_cast<char*>(moved), static_cast<std::size_t>(bytes)};
}

void check_and_free(void* block, std::uintptr_t alignment, bool shared) {
  CHECK(block != nullptr && reinterpret_cast<std::uintptr_t>(block) % alignment == 0);
  CHECK_EQ(is_shared(block), shared);
  std::memset(block, 1, malloc_usable_size(block));
  std::free(block);
}

// Allocates, resizes and frees at random. Its first and last bytes mark each block.
void churn(unsigned seed, int rounds) {
  std::mt19937 random(seed);
  std::vector<std::span<char>> blocks(8);
  for (int round = 0; round < rounds; ++round) {
    const std::size_t slot = random() % blocks.size();
    const auto mark = static_cast<char>(1 + slot + seed * blocks.size());
    std::span<char>& block = blocks[slot];
    CHECK(block.empty() || (block.front() == mark && block.back() == mark));
    const long bytes = 1 + static_cast<long>(random() % (kLeastShared << random() % 4));
    if (block.empty() || random() % 4 != 0) {
      std::free(block.data());
      block = {static_cast<char*>(std::calloc(bytes, 1)), static_cast<std::size_t>(bytes)};
      CHECK(block.front() == 0 && block.back() == 0);
    } else {
      const std::size_t held = block.size();
      block = resized(block, bytes);
      CHECK(block.front() == mark && (held > block.size() || block[held - 1] == mark));
    }
    block.front() = block.back() = mark;
  }
  for (const std::span<char> block : blocks) std::free(block.data());
}

bool huge_pages_are(const char* file, const char* choice) {
  std::string line;
  std::getline(std::ifstream(std::string("/sys/kernel/mm/transparent_hugepage/") + file), line);
  return line.find(choice) != std::string::npos;
}

}  // namespace

MPI_CASE(malloc, every_call_gives_large_blocks_from_the_heap) {
  for (const long bytes : {kLeastShared / 2, kLeastShared, 5 * kMebi}) {
    const bool shared = bytes >= kLeastShared;
    check_and_free(std::malloc(bytes), 16, shared);
    check_and_free(std::calloc(bytes / 8, 8), 16, shared);
    check_and_free(std::realloc(std::malloc(10), bytes), 16, shared);
    check_and_free(reallocarray(nullptr, bytes / 8, 8), 16, shared);
    check_and_free(valloc(bytes), getpagesize(), shared);
    for (const long alignment : {64L, 1L << 17, 2 * kMebi, 8 * kMebi}) {
      const bool fits = shared && alignment <= 2 * kMebi;
      void* block = nullptr;
      CHECK_EQ(posix_memalign(&block, alignment, bytes), 0);
      check_and_free(block, alignment, fits);
      check_and_free(std::aligned_alloc(alignment, bytes), alignment, fits);
      check_and_free(memalign(alignment, bytes), alignment, fits);
    }
  }
  struct alignas(8192) Aligned {
    std::array<char, kLeastShared> bytes;
  };
  const auto aligned = std::make_unique<Aligned>();
  CHECK(is_shared(aligned.get()) && reinterpret_cast<std::uintptr_t>(aligned.get()) % 8192 == 0);
  CHECK(is_shared(std::vector<char>(kLeastShared).data()));
}

MPI_CASE(malloc, bad_requests_fail_as_they_do_without_it) {
  const volatile std::size_t too_much = SIZE_MAX - 100;
  void* block = nullptr;
  CHECK_EQ(posix_memalign(&block, 96, kMebi), EINVAL);
  CHECK_EQ(posix_memalign(&block, 2, kMebi), EINVAL);
  CHECK(std::malloc(too_much) == nullptr && errno == ENOMEM);
  CHECK(std::calloc(too_much / 2 + kMebi, 2) == nullptr);
  const std::span<char> kept = filled_block(kMebi, 'k');
  void* const volatile address = kept.data();
  CHECK(std::realloc(address, too_much) == nullptr && holds(kept, 'k'));
  errno = EDOM;
  std::free(kept.data());
  CHECK_EQ(errno, EDOM);
}

MPI_CASE(malloc, calloc_gives_zeros_where_other_blocks_were) {
  std::mt19937 random(rank);
  for (int round = 0; round < 40; ++round) {
    const std::size_t bytes = kLeastShared + random() % (4 * kMebi);
    const std::span block(static_cast<char*>(std::calloc(1, bytes)), bytes);
    CHECK(holds(block, 0));
    std::ranges::fill(block, 'x');
    std::free(block.data());
  }
}

MPI_CASE(malloc, realloc_keeps_the_content_and_seldom_moves_it) {
  std::span<char> block = filled_block(1000, 'r');
  int moves = 0;
  for (long bytes = 50000; bytes < 8 * kMebi; bytes += 50000) {
    const std::span<char> old = std::exchange(block, resized(block, bytes));
    moves += block.data() != old.data() ? 1 : 0;
    std::ranges::fill(block.subspan(old.size()), 'r');
  }
  CHECK(moves < 20 && is_shared(block.data()));
  for (long bytes = std::ssize(block); bytes > 0; bytes = bytes * 2 / 3) {
    block = resized(block, bytes);
    CHECK(holds(block, 'r'));
  }
  CHECK(!is_shared(block.data()));
  std::free(block.data());
}

MPI_CASE(malloc, untouched_pages_take_no_memory_even_when_moved) {
  const long before = shared_bytes();
  std::span block(static_cast<char*>(std::calloc(150, kMebi)), 150 * kMebi);
  const auto place = reinterpret_cast<std::uintptr_t>(block.data());
  block[40 * kMebi + 1] = block[64 * kMebi - 1] = 's';
  block = resized(block, 64 * kMebi);
  CHECK(reinterpret_cast<std::uintptr_t>(block.data()) != place && is_shared(block.data()));
  CHECK(shared_bytes() - before < 16 * kMebi);
  CHECK(block[40 * kMebi + 1] == 's' && block.back() == 's');
  CHECK_EQ(std::ranges::count(block, 0), 64 * kMebi - 2);
  std::free(block.data());
  CHECK(shared_bytes() - before < kMebi);
}

MPI_CASE(malloc, pages_that_are_advised_away_read_as_zeros) {
  const std::span<char> block = filled_block(kMebi, 'd');
  const long page = getpagesize();
  CHECK_EQ(madvise(&block[page], 2 * page - 1, MADV_DONTNEED), 0);
  CHECK(holds(block.first(page), 'd') && holds(block.subspan(page, 2 * page), 0));
  CHECK(madvise(&block[3 * page + 1], page, MADV_DONTNEED) == -1 && errno == EINVAL);
  CHECK(holds(block.subspan(3 * page), 'd'));
  CHECK_EQ(madvise(block.data(), kMebi, MADV_FREE), 0);
  std::free(block.data());
}

MPI_CASE(malloc, advice_for_huge_pages_is_taken_and_keeps_the_content) {
  constexpr int kCollapseNow = 25;
  const long page = getpagesize();
  const auto huge_bytes = [] {
    return bytes_listed("/proc/self/smaps_rollup", "ShmemPmdMapped: %ld");
  };
  // A busy kernel may have no huge page for the advice, and one a moment later.
  std::vector<std::vector<char>> blocks;
  for (bool was_missed = true; was_missed;) {
    CHECK(blocks.size() < 5);
    std::vector<char>& block = blocks.emplace_back(8 * kMebi, 'h');
    const long before = huge_bytes();
    madvise(&block[page], block.size() - page, MADV_HUGEPAGE);
    CHECK(holds(block, 'h'));
    was_missed = huge_pages_are("shmem_enabled", "[never]") &&
                 !huge_pages_are("enabled", "[never]") && huge_bytes() == before &&
                 madvise(block.data(), block.size(), kCollapseNow) == 0;
  }
}

// As a network card does, io_uring holds on to the pages that a buffer had when it was registered.
MPI_CASE(malloc, a_pinned_block_keeps_its_pages) {
  const std::span<char> block = filled_block(kLeastShared, 'p');
  io_uring_params shape{};
  const int ring = static_cast<int>(syscall(SYS_io_uring_setup, 1, &shape));
  const iovec pinned{block.data(), block.size()};
  if (ring >= 0 && syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &pinned, 1) == 0) {
    OK(MPI_Bcast(block.data(), kLeastShared, MPI_CHAR, 0, MPI_COMM_SELF));
    churn(1, 100);
    fork_and_free(filled_block(kMebi, 0), std::free);
    const auto map = [&](off_t part) {
      return static_cast<char*>(mmap(nullptr, 4096, PROT_WRITE, MAP_SHARED, ring, part));
    };
    io_uring_sqe read{};
    read.opcode = IORING_OP_READ_FIXED;
    read.fd = open("/dev/zero", O_RDONLY);
    read.addr = reinterpret_cast<std::uintptr_t>(block.data());
    read.len = block.size();
    std::memcpy(map(IORING_OFF_SQES), &read, sizeof read);
    *reinterpret_cast<unsigned*>(map(IORING_OFF_SQ_RING) + shape.sq_off.tail) = 1;
    CHECK_EQ(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0), 1);
    CHECK(holds(block, 0));
    close(read.fd);
  }
  close(ring);
  std::free(block.data());
}

MPI_CASE(malloc, blocks_carry_messages_and_count_as_the_systems) {
  const std::span<char> out = filled_block(3 * kMebi, static_cast<char>(rank + 1));
  const std::span<char> in = filled_block(3 * kMebi, 0);
  OK(MPI_Sendrecv(out.data(), 3 * kMebi, MPI_CHAR, 1 - rank, 0, in.data(), 3 * kMebi, MPI_CHAR,
                  1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK(holds(in, static_cast<char>(2 - rank)));
  std::free(in.data());
  // It refuses any kind but the system's and its own.
  void* given = nullptr;
  OK(MPI_Alloc_mem(kMebi, MPI_INFO_NULL, static_cast<void*>(&given)));
  OK(MPI_Free_mem(out.data()));
  OK(MPI_Free_mem(given));
}

MPI_CASE(malloc, threads_need_no_thread_level) {
  std::atomic<int> running = 2;
  const auto work = [&](unsigned seed) {
    churn(seed, 1000);
    --running;
  };
  const std::jthread one(work, 1);
  const std::jthread other(work, 2);
  for (int busy = 1; busy != 0;) {
    void* base = nullptr;
    MPI_Win win = MPI_WIN_NULL;
    OK(MPI_Win_allocate(kMebi, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &win));
    OK(MPI_Win_free(&win));
    busy = running;
    OK(MPI_Allreduce(MPI_IN_PLACE, &busy, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
  }
}

MPI_CASE(threads_malloc, threads_allocate_send_and_fork_at_once) {
  const std::jthread allocates(churn, 1 + rank, 3000);
  const std::jthread forks([] {
    for (int round = 0; round < 5; ++round) {
      const pid_t child = fork();
      if (child == 0) churn(5, 20), _exit(0);
      CHECK_EQ(status_of(child), 0);
    }
  });
  for (char round = 0; round < 30; ++round) {
    char* in = nullptr;
    OK(MPI_Alloc_mem(kMebi, MPI_INFO_NULL, static_cast<void*>(&in)));
    const std::vector<char> out(kMebi, round);
    OK(MPI_Sendrecv(out.data(), kMebi, MPI_CHAR, 1 - rank, 0, in, kMebi, MPI_CHAR, 1 - rank, 0,
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK(holds({in, kMebi}, round));
    OK(MPI_Free_mem(in));
  }
}

MPI_CASE(threads_malloc, a_cancelled_thread_ends_outside_malloc) {
  std::thread([] {
    pthread_cancel(pthread_self());
    for (int round = 0; round < 2; ++round) {
      void* const volatile block = std::malloc(40 * kMebi);
      std::free(block);
    }
  }).join();
  std::free(filled_block(kMebi, 1).data());
}

// Run with a heap of 8 MiB.
MPI_CASE(malloc_full, a_full_heap_leaves_the_rest_to_private_memory) {
  for (int turn = 0; turn < size; ++turn) {
    OK(MPI_Barrier(MPI_COMM_WORLD));
    if (turn != rank) continue;
    std::vector<std::span<char>> blocks;
    for (char mark = 0; mark < 12; ++mark) blocks.push_back(filled_block(kMebi, mark));
    CHECK(is_shared(blocks.front().data()) && !is_shared(blocks.back().data()));
    blocks.front() = resized(blocks.front(), 3 * kMebi).first(kMebi);
    CHECK(!is_shared(blocks.front().data()));
    void* base = nullptr;
    MPI_Win win = MPI_WIN_NULL;
    OK(MPI_Win_allocate(2 * kMebi, 1, MPI_INFO_NULL, MPI_COMM_SELF, static_cast<void*>(&base),
                        &win));
    OK(MPI_Win_free(&win));
    for (char mark = 0; const std::span<char> block : blocks) {
      CHECK(holds(block, mark++));
      std::free(block.data());
    }
  }
}

MPI_CASE(bare_malloc, blocks_outlive_mpi_and_its_descriptors) {
  const std::span<char> early = filled_block(kMebi, 'e');
  const std::span<char> small = filled_block(100, 's');
  static std::span<char> last;
  std::atexit([] {
    if (!holds(last, 'l')) _exit(1);
    std::free(last.data());
  });
  OK(MPI_Init(nullptr, nullptr));
  const std::span<char> grown = resized(small, kMebi);
  CHECK(!is_shared(early.data()) && is_shared(grown.data()) && holds(grown.first(100), 's'));
  std::free(early.data());
  last = filled_block(kMebi, 'l');
  const std::span<char> forked = filled_block(kMebi, 'f');
  const std::span<char> large = filled_block(40 * kMebi, 'g');
  OK(MPI_Finalize());

  fork_and_free(forked, std::free);
  for_each_descriptor([](const std::string& path) {
    std::array<char, 64> target{};
    if (readlink(path.c_str(), target.data(), target.size() - 1) > 0 &&
        std::string_view(target.data()).starts_with("/memfd:")) {
      close(std::stoi(path.substr(path.rfind('/') + 1)));
    }
  });
  const long before = touched_bytes();
  const std::span<char> moved = resized(large, 90 * kMebi);
  CHECK(holds(moved.first(40 * kMebi), 'g') && !is_shared(moved.data()));
  CHECK(before - touched_bytes() > 39 * kMebi);
  std::free(moved.data());
  std::free(grown.data());
}
