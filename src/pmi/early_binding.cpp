// A wrapper may ask for pinned threads where mpiexec cannot see it. The process then has its proxy
// bind it, and must do so before libgomp's constructor lays its places over the CPUs that it finds.
//
// No constructor of ours is sure to come first, but the resolver of an indirect function is, since
// it runs while this library is relocated. Nothing outside this file may be called then: hence the
// bare system calls, and the volatile text, whose loops a compiler cannot turn into calls.

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>

#include "pmi/ticket.hpp"
#include "util/cpu.hpp"

// NOLINTBEGIN: the loader's name, and no standard library.
extern "C" [[gnu::visibility("default")]] void* __libc_stack_end;  // where argc lies

#define TERN_BEFORE_RUNTIMES [[gnu::no_sanitize("address", "thread", "undefined")]]

namespace tern::pmi {
namespace {

using EarlyText = const volatile char*;

// Its value when the process started, or null.
TERN_BEFORE_RUNTIMES EarlyText initial_variable(EarlyText name) {
  auto* const start = static_cast<char**>(__libc_stack_end);
  if (start == nullptr) return nullptr;
  for (char** entry = start + reinterpret_cast<long>(start[0]) + 2; *entry != nullptr; ++entry) {
    int at = 0;
    while (name[at] != '\0' && name[at] == (*entry)[at]) ++at;
    if (name[at] == '\0' && (*entry)[at] == '=') return *entry + at + 1;
  }
  return nullptr;
}

// Copies up to `stop`, as far as there is room, and gives the end.
TERN_BEFORE_RUNTIMES char* copy_early(char* to, const char* limit, EarlyText from, char stop = 0) {
  while (to != limit && *from != stop && *from != '\0') *to++ = *from++;
  return to;
}

// The proxy hangs up when it has done.
TERN_BEFORE_RUNTIMES void ask_for_binding(EarlyText ticket) {
  sockaddr_un proxy;
  proxy.sun_family = AF_UNIX;
  proxy.sun_path[0] = '\0';
  const char* const name_end =
      copy_early(proxy.sun_path + 1, proxy.sun_path + sizeof proxy.sun_path, ticket, ',');
  char line[160];
  char* const limit = line + sizeof line - 1;
  char* end = copy_early(copy_early(line, limit, "cmd=tern_bind ticket="), limit, ticket);
  *end++ = '\n';
  iovec part{line, static_cast<std::size_t>(end - line)};
  msghdr message{nullptr, 0, &part, 1, nullptr, 0, 0};

  const long socket = bare_system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC);
  if (socket < 0) return;
  if (bare_system_call(SYS_connect, socket, reinterpret_cast<long>(&proxy),
                       name_end - reinterpret_cast<char*>(&proxy)) == 0 &&
      bare_system_call(SYS_sendmsg, socket, reinterpret_cast<long>(&message), MSG_NOSIGNAL) > 0) {
    while (bare_system_call(SYS_read, socket, reinterpret_cast<long>(line), 1) == -EINTR) continue;
  }
  bare_system_call(SYS_close, socket);
}

void never_called() {}

}  // namespace

extern "C" {
TERN_BEFORE_RUNTIMES [[gnu::used]] static void (*tern_bind_early())() {
  if (initial_variable("OMP_PROC_BIND") != nullptr || initial_variable("OMP_PLACES") != nullptr ||
      initial_variable("KMP_AFFINITY") != nullptr) {
    if (const EarlyText ticket = initial_variable(kTicketVariable)) ask_for_binding(ticket);
  }
  return never_called;
}

[[gnu::ifunc("tern_bind_early"), gnu::visibility("hidden")]] void tern_early_binding();
}

// Its relocation is what runs the resolver.
[[gnu::used, gnu::retain]] static void (*const early_binding)() = tern_early_binding;

}  // namespace tern::pmi
// NOLINTEND
