// Children and core dumps under mpiexec -shared-malloc.

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <cstring>
#include <vector>

#include "mpi/memory/blocks.hpp"

using namespace test;

namespace {

char* volatile handlers_block = nullptr;

// Registered before any library's constructor has run, that of libmpi included.
void register_early_handlers(int /*count*/, char** /*arguments*/, char** /*environment*/) {
  void* const volatile first = std::malloc(1);
  std::free(first);
  pthread_atfork(nullptr, nullptr, [] {
    if (handlers_block != nullptr) *handlers_block = 'c';
    std::free(handlers_block);
  });
}
[[gnu::used, gnu::section(".preinit_array")]] auto* const early_start = register_early_handlers;

template <class Work>
int status_of_child(const Work& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  return status_of(child);
}

}  // namespace

MPI_CASE(malloc_forks, a_child_has_its_own_blocks) {
  for (const std::size_t bytes : {kMebi, 40 * kMebi}) {
    const std::span block(static_cast<char*>(std::malloc(bytes)), bytes);
    CHECK(is_shared(block.data()) && is_dumped(block.data()));
    fork_and_free(block, std::free);
  }
}

MPI_CASE(malloc_forks, nothing_that_a_child_does_to_its_blocks_reaches_the_parent) {
  std::vector<char> freed(40 * kMebi, 'f');
  std::vector<char> advised(kMebi, 'a');
  char* const grown = static_cast<char*>(std::memset(std::malloc(kMebi), 'g', kMebi));
  std::vector<char>(kMebi, 'x').clear();
  CHECK_EQ(status_of_child([&] {
             freed = std::vector<char>(kMebi, 'n');
             const char* const moved = static_cast<char*>(std::realloc(grown, 3 * kMebi));
             return !is_shared(freed.data()) && holds({moved, kMebi}, 'g') &&
                    madvise(advised.data(), kMebi, MADV_DONTNEED) == 0 && holds(advised, 0) &&
                    status_of_child([&] { return holds(freed, 'n') && holds(advised, 0); }) == 0;
           }),
           0);
  CHECK(holds(freed, 'f') && holds(advised, 'a') && holds({grown, kMebi}, 'g'));
  std::free(grown);
}

MPI_CASE(malloc_forks, any_fork_handler_finds_the_blocks_private) {
  char* const block = static_cast<char*>(std::memset(std::malloc(kMebi), 'p', kMebi));
  handlers_block = block;
  CHECK_EQ(status_of_child([] { return true; }), 0);
  handlers_block = nullptr;
  CHECK(holds({block, kMebi}, 'p'));
  std::free(block);
}

MPI_CASE(malloc_forks, a_fork_on_a_shared_stack_is_refused) {
  std::vector<char> stack(kMebi);
  ucontext_t caller;
  ucontext_t routine;
  CHECK_EQ(getcontext(&routine), 0);
  routine.uc_stack = {stack.data(), 0, stack.size()};
  routine.uc_link = &caller;
  makecontext(
      &routine, [] { CHECK(fork() == -1 && errno == ENOTSUP); }, 0);
  CHECK_EQ(swapcontext(&caller, &routine), 0);
}

MPI_CASE(malloc_forks, a_second_free_ends_the_process) {
  void* const volatile block = std::malloc(kMebi);
  const int status = status_of_child([&] {
    std::signal(SIGABRT, [](int /*signal*/) { _exit(9); });
    std::free(block);
    std::free(block);  // NOLINT(clang-analyzer-unix.Malloc): the fault under test
    return true;
  });
  CHECK_EQ(WEXITSTATUS(status), 9);
  std::free(block);
}
