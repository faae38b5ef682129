#include "netmod/ofi/leftovers.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "netmod/tcp/sockets.hpp"
#include "util/error.hpp"
#include "util/forks.hpp"
#include "util/unix_socket.hpp"

namespace tern::netmod::ofi {
namespace {

constinit std::mutex claims_mutex;  // held across a fork
// Never destroyed: exit handlers close netmods, and may fork.
std::vector<tcp::Route>* claims = nullptr;

tcp::Route route_named(std::span<const std::byte> name) noexcept {
  sockaddr_storage address{};
  std::memcpy(&address, name.data(), std::min(name.size(), sizeof address));
  return tcp::route_of(reinterpret_cast<const sockaddr&>(address));
}

bool is_claimed(const tcp::Route& end) noexcept {
  return end.port != 0 && std::ranges::find(*claims, end) != claims->end();
}

// Unlike getpeername, this knows of a connection that is still being made.
tcp::Route far_end(int socket, const tcp::Route& near_end) noexcept {
  sockaddr_storage address{};
  socklen_t length = near_end.ip.family() == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  getsockopt(socket, SOL_SOCKET, SO_PEERNAME, &address, &length);
  return tcp::route_of(reinterpret_cast<const sockaddr&>(address));
}

// With the mutex held.
void for_each_claimed(void (*visit)(int socket)) noexcept {
  DIR* const folder = claims != nullptr ? opendir("/proc/self/fd") : nullptr;
  if (folder == nullptr) return;
  while (const dirent* const entry = readdir(folder)) {
    if (entry->d_name[0] == '.') continue;
    const auto socket = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    const tcp::Route near_end = tcp::bound_route(socket);
    if (near_end.port != 0 && (is_claimed(near_end) || is_claimed(far_end(socket, near_end)))) {
      visit(socket);
    }
  }
  closedir(folder);
}

void drop_claimed_sockets() noexcept {
  const int error = errno;
  for_each_claimed(drop_inherited);
  claims_mutex.unlock();
  errno = error;
}

}  // namespace

void claim_sockets(std::span<const std::byte> endpoint_name) {
  // Not under the mutex, which a fork takes while it holds the lock that this call needs.
  [[maybe_unused]] static const bool once = [] {
    claims = new std::vector<tcp::Route>;
    return pthread_atfork([] { claims_mutex.lock(); }, [] { claims_mutex.unlock(); },
                          drop_claimed_sockets) == 0;
  }();
  const std::lock_guard locked(claims_mutex);
  claims->push_back(route_named(endpoint_name));
}

void unclaim_sockets(std::span<const std::byte> endpoint_name) noexcept {
  const std::lock_guard locked(claims_mutex);
  const auto found = std::ranges::find(*claims, route_named(endpoint_name));
  if (found != claims->end()) claims->erase(found);
}

void close_claimed_on_exec() noexcept {
  const std::lock_guard locked(claims_mutex);
  for_each_claimed([](int socket) { fcntl(socket, F_SETFD, FD_CLOEXEC); });
}

// The shell's own child does the waiting, in another session, so that neither the program's wait()
// nor a signal to its group finds it.
Descriptor start_janitor(std::string_view endpoint_name) {
  constexpr std::string_view kPrefix = "fi_shm://";
  if (!endpoint_name.starts_with(kPrefix)) return {};
  std::string file = fmt::format("/dev/shm/{}", endpoint_name.substr(kPrefix.size()));
  auto [ours, theirs] = make_socket_pair();

  constexpr int kWatched = 3;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), kWatched);
  posix_spawn_file_actions_addclosefrom_np(&actions, kWatched + 1);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  std::string script = R"({ read -r nothing <&3; [ ! -e "$0" ] || command -p rm -f "$0"; } &)";
  const std::array<char*, 5> words{shell.data(), flag.data(), script.data(), file.data(), nullptr};
  const std::array<char*, 1> no_variables{};
  pid_t child = 0;
  const int error =
      posix_spawn(&child, shell.c_str(), &actions, &attributes, words.data(), no_variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) fail_system("start /bin/sh, to remove the provider's file in /dev/shm");
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return std::move(ours);
}

}  // namespace tern::netmod::ofi
