#include "mpi/dynamic/support.hpp"

#include <dirent.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>

namespace test {

Hints::Hints(std::initializer_list<std::pair<const char*, std::string>> entries) {
  OK(MPI_Info_create(&info_));
  for (const auto& [key, value] : entries) OK(MPI_Info_set(info_, key, value.c_str()));
}

std::string own_path() {
  std::array<char, PATH_MAX> path{};
  CHECK(readlink("/proc/self/exe", path.data(), path.size() - 1) > 0);
  return path.data();
}

std::vector<std::string> extra_arguments() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return {words.begin() + 3, words.end()};
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

MPI_Comm spawn_role(const char* role, int count, MPI_Comm comm, MPI_Info info) {
  std::array<const char*, 3> words{"role", role, nullptr};
  std::vector<int> codes(count, -1);
  MPI_Comm inter = MPI_COMM_NULL;
  OK(MPI_Comm_spawn(own_path().c_str(), const_cast<char**>(words.data()), count, info, 0, comm,
                    &inter, codes.data()));
  for (const int code : codes) OK(code);
  CHECK_EQ(remote_size(inter), count);
  return inter;
}

MPI_Comm parent() {
  MPI_Comm inter = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&inter));
  CHECK(inter != MPI_COMM_NULL);
  OK(MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN));
  return inter;
}

std::string open_port() {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  OK(MPI_Open_port(MPI_INFO_NULL, port.data()));
  return port.data();
}

MPI_Comm accept_at(const std::string& port, MPI_Comm comm) {
  MPI_Comm inter = MPI_COMM_NULL;
  OK(MPI_Comm_accept(port.c_str(), MPI_INFO_NULL, 0, comm, &inter));
  return inter;
}

MPI_Comm connect_to(const std::string& port, MPI_Comm comm) {
  MPI_Comm inter = MPI_COMM_NULL;
  OK(MPI_Comm_connect(port.c_str(), MPI_INFO_NULL, 0, comm, &inter));
  return inter;
}

void tell_script(const std::string& line) {
  CHECK(std::puts(line.c_str()) >= 0 && std::fflush(stdout) == 0);
}

void await_script() { CHECK_EQ(std::getchar(), '\n'); }

int remote_size(MPI_Comm inter) {
  int count = 0;
  OK(MPI_Comm_remote_size(inter, &count));
  return count;
}

void exercise(MPI_Comm inter) {
  int own = 0;
  OK(MPI_Comm_rank(inter, &own));
  const int others = remote_size(inter);
  for (const int length : {1, 300000}) {
    const std::vector<int> out(length, own);
    std::vector<MPI_Request> sends(others);
    for (int other = 0; other < others; ++other) {
      OK(MPI_Isend(out.data(), length, MPI_INT, other, 0, inter, &sends[other]));
    }
    for (int other = 0; other < others; ++other) {
      std::vector<int> in(length, -1);
      OK(MPI_Recv(in.data(), length, MPI_INT, other, 0, inter, MPI_STATUS_IGNORE));
      CHECK(in == std::vector<int>(length, other));
    }
    OK(MPI_Waitall(others, sends.data(), MPI_STATUSES_IGNORE));
  }
  const int one = 1;
  int sum = 0;
  OK(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, inter));
  CHECK_EQ(sum, others);
}

void send_text(const std::string& text, int to, MPI_Comm comm) {
  OK(MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, to, 1, comm));
}

std::string receive_text(int from, MPI_Comm comm) {
  MPI_Status status;
  int length = 0;
  OK(MPI_Probe(from, 1, comm, &status));
  OK(MPI_Get_count(&status, MPI_CHAR, &length));
  std::string text(length, '\0');
  OK(MPI_Recv(text.data(), length, MPI_CHAR, status.MPI_SOURCE, 1, comm, MPI_STATUS_IGNORE));
  return text;
}

std::string message_of(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  OK(MPI_Error_string(code, text.data(), &length));
  return text.data();
}

int open_descriptors(int process) {
  DIR* folder = opendir(("/proc/" + std::to_string(process) + "/fd").c_str());
  if (folder == nullptr) std::abort();
  int count = 0;
  while (readdir(folder) != nullptr) ++count;
  closedir(folder);
  return count;
}

double host_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

void pause_ms(int milliseconds) { usleep(milliseconds * 1000); }

NetmodStatus tcp_status() {
  NetmodStatus status;
  OK(MPIX_Netmod_status("tcp", &status.period, &status.polls, &status.connected));
  return status;
}

void expect_tcp_to_idle() {
  const double limit = host_time() + 10;
  while (tcp_status().connected != 0 || tcp_status().period != kIdlePeriod) {
    CHECK(host_time() < limit);
    int found = 0;
    OK(MPI_Iprobe(0, 99, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE));
    pause_ms(1);
  }
}

}  // namespace test
