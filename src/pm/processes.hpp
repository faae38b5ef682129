// Starting children, and making sure that no descendant is left.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "util/clock.hpp"
#include "util/topology.hpp"
#include "util/unix_socket.hpp"

namespace tern::pm {

struct ChildPlan {
  std::string file;  // looked for in PATH if it has no slash
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string directory;                         // empty to stay
  std::vector<std::pair<int, int>> descriptors;  // ours, and its number in the child
  CpuList cpus;                                  // empty to leave the binding
  bool own_session = false;                      // otherwise it gets a process group
  int signal_when_orphaned = SIGKILL;
};

// Children are started without waiting for each other.
class Nursery {
 public:
  struct Failure {
    pid_t child;
    int error;
    bool in_binding;
  };

  pid_t start(const ChildPlan& plan);
  // Waits until every child has executed its program or failed to. Call it once.
  std::optional<Failure> first_failure();

 private:
  DescriptorPair reports_ = make_pipe();
};

// Orphaned descendants become children of this process.
void adopt_orphans();
bool has_children();
// Kills and reaps all children, and the orphans that this makes.
void kill_descendants();
bool descends_from(pid_t process, pid_t ancestor);

struct ProcessStatus {
  pid_t process = 0;
  std::string name;
  char state = 0;  // its letter in proc(5): R if running, T or t if stopped; 0 if it has gone
  pid_t parent = 0;
  Nanoseconds cpu_time = 0;  // with that of the children that it has reaped
};

ProcessStatus status_of(pid_t process);
// Those that have not ended.
std::vector<ProcessStatus> descendants();

// Raises this process's limit on descriptors as far as it may; children get the old one back.
void raise_descriptor_limit();
int descriptor_limit();
int childrens_descriptor_limit();

// "signal 11 (Segmentation fault)"
std::string describe_signal(int number);

}  // namespace tern::pm
