// An MPI program that does what its arguments say, for the tests of launchers.

#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace {

using Words = std::vector<std::string>;

int rank = 0;
int size = 0;

int attribute(int key) {
  int* value = nullptr;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return found != 0 ? *value : -1;
}

std::string processor() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return name.data();
}

void report() {
  int sum = 0;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm shared = MPI_COMM_NULL;
  int neighbours = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared);
  MPI_Comm_size(shared, &neighbours);
  MPI_Comm_free(&shared);
  std::printf("rank=%d size=%d sum=%d app=%d universe=%d shared=%d host=%s\n", rank, size, sum,
              attribute(MPI_APPNUM), attribute(MPI_UNIVERSE_SIZE), neighbours, processor().c_str());
}

void wait_for_ever() { MPI_Recv(nullptr, 0, MPI_INT, 0, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

// The last rank fails as told, while the others wait for it.
void fail(const std::string& manner, int number) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != size - 1) MPI_Barrier(MPI_COMM_WORLD);
  std::printf("last words%s", manner == "signal" ? "\n" : "");
  if (manner == "abort") MPI_Abort(MPI_COMM_WORLD, number);
  if (manner == "signal") {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  std::exit(number);
}

// Rank 0 of each side tells the other side where it is.
void meet(MPI_Comm others, const char* role) {
  std::string own = processor();
  std::array<char, MPI_MAX_PROCESSOR_NAME> theirs{};
  if (rank == 0) {
    MPI_Sendrecv(own.c_str(), static_cast<int>(own.size()), MPI_CHAR, 0, 0, theirs.data(),
                 theirs.size(), MPI_CHAR, 0, 0, others, MPI_STATUS_IGNORE);
    if (role != nullptr) std::printf("%s on %s met %s\n", role, own.c_str(), theirs.data());
  }
  MPI_Barrier(others);
  if (std::getenv("STAY_CONNECTED") == nullptr) MPI_Comm_disconnect(&others);
}

// "COUNT [key=value]... PROGRAM [ARGUMENT]..."
void spawn(Words words, const char* role) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  auto word = words.begin() + 1;
  for (std::size_t equals = 0; (equals = word->find('=')) != std::string::npos; ++word) {
    MPI_Info_set(info, word->substr(0, equals).c_str(), word->substr(equals + 1).c_str());
  }
  std::vector<char*> command;
  for (; word != words.end(); ++word) command.push_back(word->data());
  command.push_back(nullptr);

  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int code = MPI_Comm_spawn(command[0], &command[1], std::stoi(words[0]), info, 0,
                                  MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Info_free(&info);
  if (code == MPI_SUCCESS) return meet(children, role);
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  int kind = 0;
  MPI_Error_class(code, &kind);
  MPI_Error_string(code, text.data(), &length);
  std::printf("%s: %s\n", kind == MPI_ERR_SPAWN ? "not spawned" : "wrong class", text.data());
}

void serve() {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  MPI_Open_port(MPI_INFO_NULL, port.data());
  if (rank == 0) std::puts(port.data());
  MPI_Comm clients = MPI_COMM_NULL;
  MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &clients);
  meet(clients, "server");
  MPI_Close_port(port.data());
}

// Leaves a line in the buffer of each kind of stream, and then the last rank aborts.
void write_and_abort() {
  const auto file = [](const char* kind) { return kind + std::to_string(rank); };
  std::ios::sync_with_stdio(false);
  static std::ofstream lasting(file("static"));
  std::ofstream local(file("local"));
  const auto owned = std::make_unique<std::fstream>(file("heap"), std::ios::out);
  std::ofstream(file("closed")) << "kept\n";
  for (std::ostream* stream :
       std::array<std::ostream*, 5>{&std::cout, &std::clog, &lasting, &local, owned.get()}) {
    *stream << "kept\n";
  }
  std::fputs("kept\n", std::fopen(file("c").c_str(), "w"));
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1) MPI_Abort(MPI_COMM_WORLD, 4);
  usleep(100000);  // the others come to their next MPI call a little late
}

// Closes the standard streams, and has the library open descriptors. False if one took their place.
bool open_after_closing() {
  for (const int stream : {0, 1, 2}) close(stream);
  std::array<char, MPI_MAX_PORT_NAME> port{};
  MPI_Open_port(MPI_INFO_NULL, port.data());
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  report();
  const bool free = fcntl(0, F_GETFD) < 0 && fcntl(1, F_GETFD) < 0 && fcntl(2, F_GETFD) < 0;
  MPI_Close_port(port.data());
  return MPI_File_close(&file) == MPI_SUCCESS && free;
}

// False if a forked child finds that it has a network connection.
bool forks_unconnected() {
  const pid_t child = fork();
  for (int descriptor = STDERR_FILENO + 1; child == 0; ++descriptor) {
    sockaddr_storage peer{};
    socklen_t length = sizeof peer;
    const bool connected =
        getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &length) == 0;
    if (connected && peer.ss_family != AF_UNIX) _exit(1);
    if (descriptor == 1024) _exit(0);
  }
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// Prints the text of an error on a communicator of that name, and then makes it fatally.
void err_on(const std::string& name) {
  MPI_Comm_set_name(MPI_COMM_WORLD, name.c_str());
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(MPI_Send(nullptr, 0, MPI_INT, size, 0, MPI_COMM_WORLD), text.data(), &length);
  std::puts(text.data());
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Send(nullptr, 0, MPI_INT, size, 0, MPI_COMM_WORLD);
}

// Returns false if the word is no action.
bool act(const std::string& action, const Words& words) {
  if (action == "report") {
    report();
  } else if (action == "hang") {
    MPI_Barrier(MPI_COMM_WORLD);
    std::puts("ready");
    wait_for_ever();
  } else if (action == "fail") {
    fail(words.at(0), std::stoi(words.at(1)));
  } else if (action == "system") {
    return std::system(words.at(0).c_str()) == 0;
  } else if (action == "stay") {
    setenv("STAY_CONNECTED", "1", 1);  // to later children
  } else if (action == "spawn") {
    spawn(words, "parent");
  } else if (action == "rounds") {
    for (int round = std::stoi(words.at(0)); round > 0; --round) {
      spawn({words.begin() + 1, words.end()}, nullptr);
    }
  } else if (action == "streams") {
    write_and_abort();
    wait_for_ever();
  } else if (action == "closing") {
    return open_after_closing();
  } else if (action == "fork") {
    return forks_unconnected();
  } else if (action == "err") {
    err_on(words.at(0));
  } else if (action == "plugin") {
    void* const plugin = dlopen(words.at(0).c_str(), RTLD_NOW | RTLD_LOCAL);
    reinterpret_cast<void (*)()>(dlsym(plugin, "run"))();
  } else if (action == "serve") {
    serve();
  } else if (action == "connect") {
    MPI_Comm server = MPI_COMM_NULL;
    MPI_Comm_connect(words.at(0).c_str(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server);
    meet(server, "client");
  } else {
    return false;
  }
  return true;
}

}  // namespace

// Actions are separated by "then", and a child's own by "and". "finalize" ends MPI early.
int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  const std::string separator = parent != MPI_COMM_NULL ? "and" : "then";
  if (parent != MPI_COMM_NULL) meet(parent, nullptr);

  bool finalized = false;
  for (int at = 1; at < count; ++at) {
    const std::string action = arguments[at];
    Words words;
    while (++at < count && arguments[at] != separator) words.emplace_back(arguments[at]);
    if (action == "finalize") {
      finalized = MPI_Finalize() == MPI_SUCCESS;
    } else if (!act(action, words)) {
      return 9;
    }
  }
  return finalized ? 0 : MPI_Finalize();
}
