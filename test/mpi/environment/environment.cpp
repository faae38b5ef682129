// Starting and ending MPI, and what it says of itself.

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

#include "harness/cases.hpp"

namespace {

void check_state(int initialized, int finalized) {
  int flag = -1;
  OK(MPI_Initialized(&flag));
  CHECK_EQ(flag, initialized);
  OK(MPI_Finalized(&flag));
  CHECK_EQ(flag, finalized);
}

void check_level(int level) {
  check_state(0, 0);
  int provided = -1;
  OK(MPI_Init_thread(nullptr, nullptr, level, &provided));
  CHECK_EQ(provided, level);
  check_state(1, 0);
  OK(MPI_Query_thread(&provided));
  CHECK_EQ(provided, level);
  int is_main = 0;
  OK(MPI_Is_thread_main(&is_main));
  CHECK_EQ(is_main, 1);
  std::thread([&] { OK(MPI_Is_thread_main(&is_main)); }).join();
  CHECK_EQ(is_main, 0);
  OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
  CHECK_CLASS(MPI_Init(nullptr, nullptr), MPI_ERR_OTHER);
  OK(MPI_Finalize());
  check_state(1, 1);
}

}  // namespace

MPI_CASE(bare_funneled, is_provided) { check_level(MPI_THREAD_FUNNELED); }

MPI_CASE(bare_serialized, is_provided) { check_level(MPI_THREAD_SERIALIZED); }

MPI_CASE(bare_exit_handler, may_finalize) {
  std::atexit([] {
    OK(MPI_Barrier(MPI_COMM_WORLD));
    OK(MPI_Finalize());
  });
  OK(MPI_Init(nullptr, nullptr));
}

MPI_CASE(bare_unfinished_sends, arrive_through_finalize) {
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &test::rank));
  std::vector<int> values(200000, test::rank == 0 ? 7 : 0);
  const int count = static_cast<int>(values.size());
  if (test::rank == 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    OK(MPI_Bsend(values.data(), count, MPI_INT, 1, 0, MPI_COMM_WORLD));
    OK(MPI_Isend(values.data(), count, MPI_INT, 1, 0, MPI_COMM_WORLD, &request));
    OK(MPI_Request_free(&request));
  }
  for (int i = 0; test::rank == 1 && i < 2; ++i) {
    usleep(50000);
    values.back() = 0;
    OK(MPI_Recv(values.data(), count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK_EQ(values.back(), 7);
  }
  // Nothing but MPI_Finalize keeps rank 1 at this last message.
  if (test::rank == 0) OK(MPI_Bsend(values.data(), count, MPI_INT, 1, 1, MPI_COMM_WORLD));
  if (test::rank == 1) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Irecv(values.data(), count, MPI_INT, 0, 1, MPI_COMM_WORLD, &request));
    OK(MPI_Request_free(&request));
  }
  OK(MPI_Finalize());
}

MPI_CASE(inquiry, versions_and_names) {
  int version = 0;
  int subversion = 0;
  OK(MPI_Get_version(&version, &subversion));
  CHECK(version == 4 && subversion == 1);
  std::vector<char> text(MPI_MAX_LIBRARY_VERSION_STRING);
  int length = 0;
  OK(MPI_Get_library_version(text.data(), &length));
  const std::string_view library(text.data(), length);
  CHECK(library.starts_with("MPICH Version: ") && library.find("Tern MPI") != library.npos);
  char host[256];
  CHECK_EQ(gethostname(host, sizeof host), 0);
  OK(MPI_Get_processor_name(text.data(), &length));
  CHECK(std::string_view(text.data(), length) == host);
}

MPI_CASE(inquiry, time_is_in_seconds) {
  const double start = MPI_Wtime();
  usleep(20000);
  CHECK(MPI_Wtime() - start >= 0.02 && MPI_Wtime() - start < 19);
  CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 0.01);
}

MPI_CASE(inquiry, an_unknown_netmod_is_refused) {
  MPI_Count figure = 0;
  int connected = 0;
  CHECK_CLASS(MPIX_Netmod_status("pigeon", &figure, &figure, &connected), MPI_ERR_ARG);
}

MPI_CASE(memory, is_aligned_as_asked_or_refused) {
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create(&info));
  OK(MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536"));
  void* memory = nullptr;
  void* const result = static_cast<void*>(&memory);
  OK(MPI_Alloc_mem(100, info, result));
  CHECK(memory != nullptr && reinterpret_cast<std::uintptr_t>(memory) % 65536 == 0);
  OK(MPI_Free_mem(memory));
  OK(MPI_Info_set(info, "mpi_minimum_memory_alignment", "100"));
  CHECK_CLASS(MPI_Alloc_mem(100, info, result), MPI_ERR_INFO_VALUE);
  OK(MPI_Info_free(&info));
  CHECK_CLASS(MPI_Alloc_mem(-1, MPI_INFO_NULL, result), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Alloc_mem(MPI_Aint{1} << 60, MPI_INFO_NULL, result), MPI_ERR_NO_MEM);
}
