// MPI_Comm_spawn, MPI_Comm_spawn_multiple, MPI_Comm_get_parent and MPI_Comm_disconnect.
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <fstream>

#include "mpi/dynamic/support.hpp"

using namespace test;

namespace {

int world_attribute(int key) {
  int* value = nullptr;
  int found = 0;
  OK(MPI_Comm_get_attr(MPI_COMM_WORLD, key, static_cast<void*>(&value), &found));
  CHECK(found);
  return *value;
}

// Gives the code of a spawn that must fail, on every rank and for every process asked for.
int failed_spawn(const char* command, std::vector<const char*> words, int count,
                 MPI_Info info = MPI_INFO_NULL) {
  words.push_back(nullptr);
  std::vector<int> codes(count, MPI_SUCCESS);
  MPI_Comm inter = MPI_COMM_WORLD;
  const int code = MPI_Comm_spawn(command, const_cast<char**>(words.data()), count, info, size - 1,
                                  MPI_COMM_WORLD, &inter, codes.data());
  CHECK_CLASS(code, MPI_ERR_SPAWN);
  CHECK_EQ(inter, MPI_COMM_NULL);
  for (const int each : codes) CHECK_CLASS(each, MPI_ERR_SPAWN);
  return code;
}

void spawn_and_exercise(int count) {
  MPI_Comm inter = spawn_role("exercise", count);
  exercise(inter);
  OK(MPI_Comm_disconnect(&inter));
  CHECK_EQ(inter, MPI_COMM_NULL);
}

struct Usage {
  int descriptors = 0;
  int mappings = 0;
  long resident_pages = 0;

  explicit Usage(int process) : descriptors(open_descriptors(process)) {
    const std::string folder = "/proc/" + std::to_string(process);
    std::ifstream maps(folder + "/maps");
    for (std::string line; std::getline(maps, line);) ++mappings;
    std::ifstream(folder + "/statm") >> resident_pages >> resident_pages;
  }

  // The last children may still be on their way out.
  void expect_about(const Usage& before) const {
    CHECK(descriptors <= before.descriptors + 24);
    CHECK(mappings <= before.mappings + 8);
#ifndef __SANITIZE_ADDRESS__  // it holds freed memory back
    CHECK(resident_pages <= before.resident_pages + 48);
#endif
  }
};

}  // namespace

MPI_CASE(role, exercise) {
  MPI_Comm inter = parent();
  CHECK_EQ(parent(), inter);
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  OK(MPI_Comm_get_name(inter, name.data(), &length));
  CHECK(name.data() == std::string("MPI_COMM_PARENT"));
  exercise(inter);
  OK(MPI_Comm_disconnect(&inter));
  OK(MPI_Comm_get_parent(&inter));
  CHECK_EQ(inter, MPI_COMM_NULL);
}

MPI_CASE(spawn, a_job_that_was_not_spawned_has_no_parent) {
  MPI_Comm inter = MPI_COMM_WORLD;
  OK(MPI_Comm_get_parent(&inter));
  CHECK_EQ(inter, MPI_COMM_NULL);
}

MPI_CASE(spawn, every_parent_reaches_every_child) {
  spawn_and_exercise(1);
  spawn_and_exercise(3);
}

MPI_CASE(role, describe) {
  MPI_Comm inter = parent();
  std::array<char, PATH_MAX> folder{};
  CHECK(getcwd(folder.data(), folder.size()) != nullptr);
  std::string text = std::to_string(world_attribute(MPI_APPNUM)) + "|" + folder.data();
  for (const std::string& word : extra_arguments()) text += "|" + word;
  CHECK(world_attribute(MPI_UNIVERSE_SIZE) >= size + remote_size(inter));
  send_text(text, 0, inter);
  OK(MPI_Comm_free(&inter));
  OK(MPI_Comm_get_parent(&inter));
  CHECK_EQ(inter, MPI_COMM_NULL);
}

MPI_CASE(spawn, each_command_has_its_own_arguments_folder_and_number) {
  const std::string path = own_path();
  const std::size_t slash = path.rfind('/');
  const char* odd = "a b \"c\" $HOME `x`;=\n\xc3\xa9";
  std::array<const char*, 2> commands{path.c_str(), path.c_str() + slash + 1};
  std::array<const char*, 5> first{"role", "describe", odd, "", nullptr};
  std::array<const char*, 3> second{"role", "describe", nullptr};
  std::array<const char**, 2> words{first.data(), second.data()};
  const Hints at_root{{"wdir", "/"}};
  const Hints by_path{{"wdir", "/usr"}, {"path", "/nowhere:" + path.substr(0, slash)}};
  const std::array<MPI_Info, 2> infos{at_root, by_path};
  const std::array counts{1, 2};
  std::array codes{-1, -1, -1};
  MPI_Comm inter = MPI_COMM_NULL;
  if (rank == 0) {
    OK(MPI_Comm_spawn_multiple(2, const_cast<char**>(commands.data()),
                               const_cast<char***>(words.data()), counts.data(), infos.data(), 0,
                               MPI_COMM_WORLD, &inter, codes.data()));
    CHECK(receive_text(0, inter) == "0|/|" + std::string(odd) + "|");
    CHECK(receive_text(1, inter) == "1|/usr");
    CHECK(receive_text(2, inter) == "1|/usr");
  } else {
    OK(MPI_Comm_spawn_multiple(-1, nullptr, nullptr, nullptr, nullptr, 0, MPI_COMM_WORLD, &inter,
                               codes.data()));
  }
  for (const int code : codes) OK(code);
  OK(MPI_Comm_free(&inter));
}

MPI_CASE(spawn, a_missing_program_is_an_error_and_the_parent_lives_on) {
  const int code = failed_spawn("./no such program", {}, 3);
  CHECK(message_of(code).find("no such program") != std::string::npos);
  failed_spawn(own_path().c_str(), {"role", "exercise"}, 1, Hints{{"wdir", "/no/such/folder"}});
  spawn_and_exercise(1);
}

MPI_CASE(bare_role, only_a_session) {
  MPI_Session session = MPI_SESSION_NULL;
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  OK(MPI_Session_finalize(&session));
}

MPI_CASE(spawn, a_child_that_never_initialises_is_an_error) {
  failed_spawn("true", {}, 2);
  failed_spawn("sh", {"-c", "sleep 0.1; exit 3"}, 1);
  failed_spawn(program, {"bare_role"}, 2);
  // Only one of the two gets as far as MPI_Init.
  failed_spawn("sh", {"-c", R"(test "$PMI_RANK" = 1 || exec "$0" role exercise)", program}, 2);
  spawn_and_exercise(1);
}

// The rank that the first extra argument names may have as many descriptors as the second says.
MPI_CASE(bare_starved, short_of_descriptors) {
  const std::vector<std::string> words = extra_arguments();
  if (variable("PMI_RANK") == words[0]) {
    const rlim_t most = std::stoi(words[1]);
    const rlimit limit{most, most};
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  }
  OK(MPI_Init(nullptr, nullptr));
  OK(MPI_Finalize());
}

MPI_CASE(starts, a_child_that_fails_at_any_step_of_its_start_is_an_error) {
  for (const char* victim : {"0", "1"}) {
    int most = 6;
    for (MPI_Comm inter = MPI_COMM_NULL; inter == MPI_COMM_NULL; ++most) {
      const std::string text = std::to_string(most);
      std::array words{"bare_starved", "short_of_descriptors", victim, text.c_str(),
                       static_cast<const char*>(nullptr)};
      const int code = MPI_Comm_spawn(program, const_cast<char**>(words.data()), 2, MPI_INFO_NULL,
                                      0, MPI_COMM_WORLD, &inter, MPI_ERRCODES_IGNORE);
      CHECK_CLASS(code, inter == MPI_COMM_NULL ? MPI_ERR_SPAWN : MPI_SUCCESS);
      CHECK(most < 60);
      if (MPI_Comm freed = inter; freed != MPI_COMM_NULL) OK(MPI_Comm_free(&freed));
    }
    CHECK(most > 10);
  }
}

MPI_CASE(role, take_no_more) {
  const MPI_Comm inter = parent();
  send_text("ready", 0, inter);
  CHECK(receive_text(0, inter) == "go");
  const rlimit limit{64, 64};
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  while (dup(STDIN_FILENO) >= 0) {
  }
  send_text("full", 0, inter);
  const int code = MPI_Recv(nullptr, 0, MPI_INT, 1, 0, inter, MPI_STATUS_IGNORE);
  CHECK_CLASS(code, MPI_ERR_PROC_ABORTED);
  CHECK(message_of(code).find("ulimit -n") != std::string::npos);
}

MPI_CASE(starts, a_first_contact_that_finds_no_descriptor_fails_on_both_sides) {
  MPI_Comm inter = spawn_role("take_no_more", 1);
  if (rank == 0) {
    CHECK(receive_text(0, inter) == "ready");
    send_text("go", 0, inter);
    CHECK(receive_text(0, inter) == "full");
  }
  OK(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 1) CHECK_CLASS(MPI_Ssend(nullptr, 0, MPI_INT, 0, 0, inter), MPI_ERR_PROC_ABORTED);
  OK(MPI_Comm_free(&inter));
}

MPI_CASE(spawn, a_bad_argument_at_the_root_reaches_every_rank) {
  MPI_Comm inter = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Comm_spawn("true", MPI_ARGV_NULL, -1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter,
                             MPI_ERRCODES_IGNORE),
              MPI_ERR_ARG);
  CHECK_CLASS(MPI_Comm_spawn(nullptr, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter,
                             MPI_ERRCODES_IGNORE),
              MPI_ERR_ARG);
  CHECK_CLASS(MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_COMM_WORLD, 0, MPI_COMM_WORLD, &inter,
                             MPI_ERRCODES_IGNORE),
              MPI_ERR_INFO);
  CHECK_CLASS(MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, size, MPI_COMM_WORLD, &inter,
                             MPI_ERRCODES_IGNORE),
              MPI_ERR_ROOT);
  inter = MPI_COMM_WORLD;
  CHECK_CLASS(MPI_Comm_disconnect(&inter), MPI_ERR_COMM);
}

namespace {

// Merges with the parents, if any, and spawns the next generation over the result.
void grow_family(MPI_Comm family, int generations_left) {
  if (generations_left > 0) {
    MPI_Comm inter = spawn_role("descendant", 1, family);
    MPI_Comm merged = MPI_COMM_NULL;
    OK(MPI_Intercomm_merge(inter, 0, &merged));
    int left = generations_left - 1;
    OK(MPI_Bcast(&left, 1, MPI_INT, 0, merged));
    grow_family(merged, left);
    OK(MPI_Comm_disconnect(&merged));
    OK(MPI_Comm_disconnect(&inter));
    return;
  }
  int own = 0;
  int members = 0;
  OK(MPI_Comm_rank(family, &own));
  OK(MPI_Comm_size(family, &members));
  const std::vector<int> out(members, own);
  std::vector<int> in(members, -1);
  OK(MPI_Alltoall(out.data(), 1, MPI_INT, in.data(), 1, MPI_INT, family));
  for (int other = 0; other < members; ++other) CHECK_EQ(in[other], other);
}

}  // namespace

MPI_CASE(role, descendant) {
  MPI_Comm inter = parent();
  MPI_Comm merged = MPI_COMM_NULL;
  OK(MPI_Intercomm_merge(inter, 1, &merged));
  int left = 0;
  OK(MPI_Bcast(&left, 1, MPI_INT, 0, merged));
  grow_family(merged, left);
  OK(MPI_Comm_disconnect(&merged));
  OK(MPI_Comm_disconnect(&inter));
}

MPI_CASE(spawn, a_communicator_of_several_jobs_spawns) { grow_family(MPI_COMM_WORLD, 3); }

constexpr int kLongMessage = 1 << 20;

MPI_CASE(role, send_and_leave) {
  MPI_Comm inter = parent();
  const std::vector<char> data(kLongMessage, 'x');
  MPI_Request send = MPI_REQUEST_NULL;
  OK(MPI_Isend(data.data(), kLongMessage, MPI_CHAR, 0, 0, inter, &send));
  OK(MPI_Request_free(&send));
  OK(MPI_Comm_disconnect(&inter));
}

MPI_CASE(spawn, disconnecting_completes_freed_transfers) {
  MPI_Comm inter = spawn_role("send_and_leave", 1, MPI_COMM_SELF);
  std::vector<char> data(kLongMessage);
  MPI_Request receive = MPI_REQUEST_NULL;
  pause_ms(50);
  OK(MPI_Irecv(data.data(), kLongMessage, MPI_CHAR, 0, 0, inter, &receive));
  OK(MPI_Request_free(&receive));
  OK(MPI_Comm_disconnect(&inter));
  CHECK(data == std::vector<char>(kLongMessage, 'x'));
}

MPI_CASE(role, last_words) {
  for (int to = 0; to < remote_size(parent()); ++to) send_text("goodbye", to, parent());
}

MPI_CASE(spawn, a_child_that_finalizes_while_connected_loses_nothing) {
  MPI_Comm inter = spawn_role("last_words", 2);
  pause_ms(200);
  CHECK(receive_text(0, inter) == "goodbye");
  CHECK(receive_text(1, inter) == "goodbye");
  OK(MPI_Comm_free(&inter));
}

// Enough that the sender asks for leave to send more, but not so much that it needs the answer.
constexpr int kLongFarewell = 400;

MPI_CASE(role, many_last_words) {
  pause_ms(50);
  const std::string text(1000, 'w');
  for (int line = 0; line < kLongFarewell; ++line) send_text(text, 0, parent());
}

MPI_CASE(spawn, a_child_that_ends_with_a_question_open_is_not_lost) {
  MPI_Comm inter = spawn_role("many_last_words", 1);
  pause_ms(500);
  for (int line = 0; rank == 0 && line < kLongFarewell; ++line) {
    CHECK(receive_text(0, inter) == std::string(1000, 'w'));
  }
  for (int look = 0; look < 5; ++look) {
    int found = 0;
    OK(MPI_Iprobe(0, MPI_ANY_TAG, inter, &found, MPI_STATUS_IGNORE));
    CHECK(!found);
    pause_ms(2);
  }
  OK(MPI_Comm_free(&inter));
}

MPI_CASE(role, outlive) {
  pause_ms(200);
  CHECK(receive_text(0, parent()) == "farewell");
  tell_script("the child heard the farewell");
}

MPI_CASE(role, leave_a_child) {
  MPI_Comm inter = spawn_role("outlive", 2, MPI_COMM_SELF);
  send_text("farewell", 0, inter);
  send_text("farewell", 1, inter);
}

MPI_CASE(role, echo) {
  MPI_Comm inter = parent();
  send_text(receive_text(0, inter) + std::to_string(getppid()), 0, inter);
  OK(MPI_Comm_disconnect(&inter));
}

MPI_CASE(spawn, children_may_outnumber_the_soft_limit_on_descriptors) {
  rlimit limit{};
  CHECK_EQ(getrlimit(RLIMIT_NOFILE, &limit), 0);
  limit.rlim_cur = open_descriptors(getpid()) + 20;
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  spawn_and_exercise(16);
}

// The script lowers the limit on descriptors, so that the launcher has it too.
MPI_CASE(role, many_rounds) {
  rlimit limit{};
  CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max == 256);
  int launcher = 0;
  const auto run = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      MPI_Comm inter = spawn_role("echo", 1);
      send_text("0", 0, inter);
      launcher = std::stoi(receive_text(0, inter));
      OK(MPI_Comm_disconnect(&inter));
    }
  };
  const int rounds = std::stoi(variable("ROUNDS"));
  run(rounds / 10);
  const Usage own(getpid());
  const Usage launchers(launcher);
  run(rounds - rounds / 10);
  Usage(getpid()).expect_about(own);
  Usage(launcher).expect_about(launchers);
  expect_tcp_to_idle();
}
