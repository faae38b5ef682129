// Each suite is one process's whole life with MPI.
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "mpi/communicator/checks.hpp"

using namespace test;

namespace {

MPI_Session open_session(MPI_Info info = MPI_INFO_NULL) {
  MPI_Session session = MPI_SESSION_NULL;
  OK(MPI_Session_init(info, MPI_ERRORS_RETURN, &session));
  return session;
}

void close_session(MPI_Session session) {
  OK(MPI_Session_finalize(&session));
  CHECK(session == MPI_SESSION_NULL);
}

MPI_Group process_set(MPI_Session session, const char* name = "mpi://WORLD") {
  MPI_Group group = MPI_GROUP_NULL;
  OK(MPI_Group_from_session_pset(session, name, &group));
  return group;
}

// Frees the group.
MPI_Comm comm_from(MPI_Group group, const char* tag = "test") {
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
  OK(MPI_Group_free(&group));
  return comm;
}

// Sets what the harness sets in the world model.
void learn_rank(MPI_Session session) {
  MPI_Group group = process_set(session);
  OK(MPI_Group_rank(group, &rank));
  OK(MPI_Group_size(group, &size));
  OK(MPI_Group_free(&group));
}

void use_and_free(MPI_Comm comm, const Ranks& members) {
  check_peers(comm, members);
  OK(MPI_Comm_free(&comm));
}

std::string session_hint(const char* key, const char* wish) {
  const MPI_Session session = open_session(Hint(key, wish).info());
  std::string granted = hint_of(session, key, MPI_Session_get_info);
  close_session(session);
  return granted;
}

}  // namespace

MPI_CASE(bare_alone, sessions_follow_one_another) {
  for (int turn = 0; turn < 5; ++turn) {
    const MPI_Session session = open_session();
    learn_rank(session);
    use_and_free(comm_from(process_set(session)), every(0));
    use_and_free(comm_from(process_set(session, "mpi://self")), {rank});
    close_session(session);
  }
  int initialized = 1;
  OK(MPI_Initialized(&initialized));
  CHECK(!initialized);
}

MPI_CASE(bare_alone, process_sets) {
  const MPI_Session session = open_session();
  int count = 0;
  OK(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count));
  CHECK_EQ(count, 2);
  for (int index = 0; index < count; ++index) {
    int length = 0;
    OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, index, &length, nullptr));
    std::vector<char> name(length, 'x');
    OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, index, &length, name.data()));
    CHECK(std::string(name.data()) == (index == 0 ? "mpi://WORLD" : "mpi://SELF"));
    MPI_Info info = MPI_INFO_NULL;
    OK(MPI_Session_get_pset_info(session, name.data(), &info));
    CHECK(value_in(info, "mpi_size") == std::to_string(index == 0 ? size : 1));
    OK(MPI_Info_free(&info));
  }
  char cut[4];
  int length = sizeof cut;
  OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, cut));
  CHECK(std::string(cut) == "mpi");
  CHECK_CLASS(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 2, &length, cut), MPI_ERR_ARG);
  MPI_Group group = MPI_GROUP_NULL;
  CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://MOON", &group), MPI_ERR_ARG);
  close_session(session);
}

MPI_CASE(bare_alone, hints) {
  CHECK(session_hint("thread_level", "MPI_THREAD_FUNNELED") == "MPI_THREAD_FUNNELED");
  CHECK(session_hint("thread_level", " mpi_thread_multiple ") == "MPI_THREAD_MULTIPLE");
  CHECK(session_hint("mpi_memory_alloc_kinds", "cuda:device, MPI:alloc_mem,system,mpi:bogus") ==
        "mpi,system,MPI:alloc_mem");
  MPI_Session session = MPI_SESSION_NULL;
  CHECK_CLASS(MPI_Session_init(Hint("thread_level", "many").info(), MPI_ERRORS_RETURN, &session),
              MPI_ERR_INFO_VALUE);

  session = open_session(Hint("mpi_memory_alloc_kinds", "mpi:win_allocate").info());
  MPI_Comm comm = comm_from(process_set(session));
  MPI_Comm copy = duplicate(comm);
  CHECK(hint_of(copy, "mpi_memory_alloc_kinds") == "mpi,system,mpi:win_allocate");
  OK(MPI_Comm_free(&copy));
  OK(MPI_Comm_split_type(comm, MPI_COMM_TYPE_RESOURCE_GUIDED, 0,
                         Hint("mpi_pset_name", "mpi://SELF").info(), &copy));
  use_and_free(copy, {rank});
  use_and_free(comm, every(0));
  close_session(session);
}

MPI_CASE(bare_late, a_rank_that_has_not_begun_holds_nobody_up) {
  const char* own_rank = std::getenv("PMI_RANK");
  const std::string sign = "others-have-finished." + std::to_string(getppid());
  if (own_rank != nullptr && std::string(own_rank) == "0") {
    while (rmdir(sign.c_str()) != 0) usleep(2000);
    close_session(open_session());
    return;
  }
  const MPI_Session session = open_session();
  learn_rank(session);
  MPI_Group whole = process_set(session);
  MPI_Group rest = MPI_GROUP_NULL;
  const int first = 0;
  OK(MPI_Group_excl(whole, 1, &first, &rest));
  OK(MPI_Group_free(&whole));
  use_and_free(comm_from(rest), every(1));
  CHECK(comm_from(MPI_GROUP_EMPTY) == MPI_COMM_NULL);
  close_session(session);
  if (rank == 1) CHECK_EQ(mkdir(sign.c_str(), 0700), 0);
}

MPI_CASE(bare_mixed, sessions_come_before_during_and_after_the_world) {
  const MPI_Session early = open_session();
  learn_rank(early);
  MPI_Comm lasting = comm_from(process_set(early));
  OK(MPI_Init(nullptr, nullptr));
  const MPI_Session brief = open_session();
  check_and_free(comm_from(process_set(brief)), every(0));
  close_session(brief);
  check_comm(MPI_COMM_WORLD, every(0));
  OK(MPI_Finalize());
  use_and_free(lasting, every(0));
  close_session(early);
  const MPI_Session late = open_session();
  use_and_free(comm_from(process_set(late)), every(0));
  close_session(late);
}

MPI_CASE(bare_threads, each_thread_has_its_own) {
  const MPI_Session first = open_session();
  learn_rank(first);
  close_session(first);
  std::vector<std::jthread> threads;
  for (const char* tag : {"a", "b", "c"}) {
    threads.emplace_back([tag] {
      for (int turn = 0; turn < 5; ++turn) {
        const MPI_Session session = open_session();
        use_and_free(comm_from(process_set(session), tag), every(0));
        close_session(session);
      }
    });
  }
}

// The end of the first session registers an exit handler, which the child inherits.
MPI_CASE(bare_fork, a_child_exits_while_another_thread_is_in_mpi) {
  close_session(open_session());
  const MPI_Session session = open_session();
  {
    const std::jthread caller([&](const std::stop_token& stop) {
      for (int count = 0; !stop.stop_requested();) {
        OK(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count));
      }
    });
    for (int turn = 0; turn < 20; ++turn) {
      const pid_t child = fork();
      if (child == 0) {
        alarm(20);
        std::exit(0);
      }
      int status = -1;
      CHECK_EQ(waitpid(child, &status, 0), child);
      CHECK_EQ(status, 0);
    }
  }
  close_session(session);
}

// The launcher must not take it for a session that was left open.
MPI_CASE(bare_refused, a_process_whose_session_could_not_start_may_exit) {
  CHECK_EQ(setenv("TERN_NETMOD", "nonesuch", 1), 0);
  MPI_Session session = MPI_SESSION_NULL;
  CHECK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) != MPI_SUCCESS);
}
