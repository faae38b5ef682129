// Jobs that must end in error. test_fatal.py runs each, and judges what it prints.
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "harness/cases.hpp"

namespace {

// Rank 1 goes on; the others wait for a message that never comes.
void start() {
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &test::rank));
  if (test::rank != 1) MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

}  // namespace

MPI_CASE(bare_fatal, by_default) {
  start();
  MPI_Send(nullptr, 0, MPI_INT, 7, 0, MPI_COMM_WORLD);
}

MPI_CASE(bare_fatal, errors_abort) {
  start();
  OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ABORT));
  MPI_Send(nullptr, 0, MPI_INT, 0, -9, MPI_COMM_WORLD);
}

MPI_CASE(bare_fatal, own_code) {
  start();
  int error_class = 0;
  OK(MPI_Add_error_class(&error_class));
  OK(MPI_Add_error_string(error_class, "the mesh is tangled"));
  MPI_Comm_call_errhandler(MPI_COMM_WORLD, error_class);
}

MPI_CASE(bare_fatal, while_a_thread_reads) {
  start();
  int ends[2];
  CHECK_EQ(pipe(ends), 0);
  std::FILE* const silent = fdopen(ends[0], "r");
  std::thread([silent] { std::fgetc(silent); }).detach();
  while (ftrylockfile(silent) == 0) {
    funlockfile(silent);
    usleep(1000);
  }
  std::fputs("last words\n", fdopen(dup(STDERR_FILENO), "w"));
  MPI_Abort(MPI_COMM_WORLD, 9);
}

MPI_CASE(bare_fatal, before_init) { MPI_Barrier(MPI_COMM_WORLD); }

MPI_CASE(bare_fatal, after_finalize) {
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  OK(MPI_Finalize());
  MPI_Barrier(MPI_COMM_WORLD);
}

MPI_CASE(bare_fatal, world_in_a_session) {
  MPI_Session session = MPI_SESSION_NULL;
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  MPI_Barrier(MPI_COMM_WORLD);
}
