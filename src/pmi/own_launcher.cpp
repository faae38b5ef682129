#include "pmi/own_launcher.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "pmi/proxy_client.hpp"
#include "pmi/ticket.hpp"
#include "util/error.hpp"

namespace tern::pmi {
namespace {

// The kernel's name for the file that holds this code. The loader's name may be a link, or be
// relative to a directory that the program has since left.
std::string library_file() {
  const auto here = reinterpret_cast<std::uintptr_t>(&library_file);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const std::uintptr_t start = std::strtoull(line.c_str(), &rest, 16);
    if (start <= here && here < std::strtoull(rest + 1, nullptr, 16)) {
      return line.substr(line.find('/'));
    }
  }
  fail(MPI_ERR_SPAWN, "cannot find mpiexec without /proc; start this program with mpiexec");
}

// The library is in lib, or one level deeper (lib/x86_64-linux-gnu, or lib/.libs in a build tree).
std::string find_mpiexec() {
  const std::string library = library_file();
  const std::string folder = library.substr(0, library.rfind('/'));
  for (const char* way : {"/../bin/mpiexec", "/../../bin/mpiexec"}) {
    if (access((folder + way).c_str(), X_OK) == 0) return folder + way;
  }
  fail(MPI_ERR_SPAWN, "spawning needs bin/mpiexec, which is not installed beside {}", folder);
}

}  // namespace

void OwnLauncher::start() {
  std::string program = find_mpiexec();
  auto [ours, theirs] = make_socket_pair();
  // Moved clear of the numbers that they are about to take.
  const Descriptor connection(fcntl(theirs.get(), F_DUPFD_CLOEXEC, kAdoptedLifeline + 1));
  const Descriptor lifeline(fcntl(lifeline_.second.get(), F_DUPFD_CLOEXEC, kAdoptedLifeline + 1));
  if (!connection || !lifeline) fail_system("start mpiexec", MPI_ERR_SPAWN);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, connection.get(), kAdoptedConnection);
  posix_spawn_file_actions_adddup2(&actions, lifeline.get(), kAdoptedLifeline);
  posix_spawn_file_actions_addclosefrom_np(&actions, kAdoptedLifeline + 1);
  std::string flag = kAdoptFlag;
  const std::array<char*, 3> arguments{program.data(), flag.data(), nullptr};
  const int error =
      posix_spawn(&mpiexec_, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) fail_system("start " + program, MPI_ERR_SPAWN);
  lifeline_.second = {};
  proxy_.emplace(std::move(ours));
}

void OwnLauncher::spawn(std::uint64_t own_job, const std::vector<SpawnCommand>& commands,
                        std::string_view parent_port) {
  const std::lock_guard lock(mutex_);
  if (!proxy_) start();
  request_spawn(proxy_.value(), own_job, commands, parent_port);
}

void OwnLauncher::check_spawn(std::string_view parent_port, bool wait) {
  const std::lock_guard lock(mutex_);
  if (proxy_) ask_after_spawn(*proxy_, parent_port, wait);
}

void OwnLauncher::set_connected(std::uint64_t job, bool connected) noexcept {
  const std::lock_guard lock(mutex_);
  if (proxy_) tell_connected(*proxy_, job, connected);
}

void OwnLauncher::set_finalized(bool finalized) {
  const std::lock_guard lock(mutex_);
  if (proxy_) tell_finalized(*proxy_, finalized);
}

void OwnLauncher::wait_for_spawned() {
  const std::lock_guard lock(mutex_);
  if (!proxy_) return;
  proxy_.reset();
  TEMP_FAILURE_RETRY(waitpid(mpiexec_, nullptr, 0));
}

}  // namespace tern::pmi
