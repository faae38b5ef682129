// What the tests of dynamic processes share. A case of the suite "role" is a part that another
// job plays: a test spawns it, or a script starts it with the port in the variable PORT.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "harness/cases.hpp"

namespace test {

class Hints {
 public:
  Hints(std::initializer_list<std::pair<const char*, std::string>> entries);
  Hints(const Hints&) = delete;
  Hints& operator=(const Hints&) = delete;
  ~Hints() { MPI_Info_free(&info_); }
  operator MPI_Info() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

// This program's absolute path, and its words after the suite and the case.
std::string own_path();
std::vector<std::string> extra_arguments();
// The value of an environment variable, or empty.
std::string variable(const char* name);

// Rank 0 of `comm` is the root.
MPI_Comm spawn_role(const char* role, int count, MPI_Comm comm = MPI_COMM_WORLD,
                    MPI_Info info = MPI_INFO_NULL);
// With errors returned.
MPI_Comm parent();

std::string open_port();
MPI_Comm accept_at(const std::string& port, MPI_Comm comm);
MPI_Comm connect_to(const std::string& port, MPI_Comm comm);
// Writes a line for the script that runs this job.
void tell_script(const std::string& line);
// Waits, outside MPI, for a line from the script.
void await_script();

int remote_size(MPI_Comm inter);
// Every process trades a small and a large message with every process of the other group, and
// then both groups reduce across it.
void exercise(MPI_Comm inter);

void send_text(const std::string& text, int to, MPI_Comm comm);
std::string receive_text(int from, MPI_Comm comm);
std::string message_of(int code);

int open_descriptors(int process);
// Seconds on a clock that all the host's processes share.
double host_time();
void pause_ms(int milliseconds);

struct NetmodStatus {
  MPI_Count period = 0;
  MPI_Count polls = 0;
  int connected = 0;
};
constexpr MPI_Count kIdlePeriod = 1 << 22;
NetmodStatus tcp_status();
// Makes progress until TCP has no connection and is at its idle period; fails if it stays busy.
void expect_tcp_to_idle();

}  // namespace test
