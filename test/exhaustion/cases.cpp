// Running out of memory or descriptors.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <new>
#include <string>
#include <vector>

#include "exhaustion/shortage.hpp"
#include "harness/cases.hpp"
#include "leaks/chapters.hpp"

namespace test {
namespace {

constexpr int kLoad = 40;

// Makes objects until that fails, as it must, and then frees them with no memory to spare.
template <class Handle, class Make, class Free>
void make_until_refused(Make make, Free free) {
  std::vector<Handle> made(200000);
  take_all_memory();
  std::size_t count = 0;
  int error = MPI_SUCCESS;
  while (count < made.size() && (error = make(&made[count])) == MPI_SUCCESS) ++count;
  CHECK_CLASS(error, MPI_ERR_NO_MEM);
  while (count-- > 0) OK(free(&made[count]));
  give_memory_back();
  OK(make(made.data()));
  OK(free(made.data()));
}

}  // namespace

// For test_exhaustion.py. The shortage is that of one rank, from before MPI_Init.
MPI_CASE(bare_shortage, in_any_chapter) {
  if (const char* const kind = std::getenv("SHORTAGE")) {
    const std::map<std::string, Shortage> kinds{{"once", Shortage::once},
                                                {"lasting", Shortage::lasting},
                                                {"memory", Shortage::memory},
                                                {"descriptors", Shortage::descriptors}};
    plan_shortage(kinds.at(kind), std::strtol(std::getenv("SHORTAGE_AT"), nullptr, 10));
  }
  OK(MPI_Init(nullptr, nullptr));
  try {
    use_each_chapter(MPI_COMM_WORLD, kLoad);
  } catch (const std::bad_alloc&) {
    CHECK(!"the program itself has memory");
  }
  OK(MPI_Finalize());
  if (allocations_seen() != 0) std::fprintf(stderr, "%ld allocations\n", allocations_seen());
}

MPI_CASE(each_new, that_fails_once_is_made_good) {
  plan_shortage(Shortage::each_new);
  for (int round = 0; round < 3; ++round) use_each_chapter(MPI_COMM_WORLD, kLoad);
  plan_shortage(Shortage::none);
  CHECK(allocations_seen() > 150);
}

MPI_CASE(exhausted, memory_refuses_new_objects) {
  make_until_refused<MPI_Comm>([](MPI_Comm* made) { return MPI_Comm_dup(MPI_COMM_SELF, made); },
                               MPI_Comm_free);
  make_until_refused<MPI_Datatype>(
      [](MPI_Datatype* made) { return MPI_Type_vector(2, 1, 2, MPI_INT, made); }, MPI_Type_free);
  make_until_refused<MPI_Info>(MPI_Info_create, MPI_Info_free);
  make_until_refused<MPI_Request>(
      [](MPI_Request* made) { return MPI_Irecv(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_SELF, made); },
      [](MPI_Request* request) {
        OK(MPI_Cancel(request));
        return MPI_Wait(request, MPI_STATUS_IGNORE);
      });
}

MPI_CASE(exhausted, memory_leaves_the_programs_own_new_to_fail) {
  take_all_memory();
  void* volatile block = operator new(100, std::nothrow);
  give_memory_back();
  CHECK(block == nullptr);
}

// For test_exhaustion.py: whichever rank gets the error reports it.
MPI_CASE(bare_flooded, receiver_without_memory_gets_an_error) {
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  std::array<char, 60000> data{};
  if (rank == 0) take_all_memory();
  OK(MPI_Barrier(MPI_COMM_WORLD));
  int error = MPI_SUCCESS;
  while (rank == 1 && error == MPI_SUCCESS) {
    error = MPI_Send(data.data(), data.size(), MPI_CHAR, 0, 1, MPI_COMM_WORLD);
  }
  if (rank == 0) error = MPI_Recv(nullptr, 0, MPI_CHAR, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  OK(error);
}

}  // namespace test
