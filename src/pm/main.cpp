// mpiexec and mpirun. The same file is the proxy on other hosts.

#include <fcntl.h>

#include <csignal>
#include <cstdio>

#include "config.h"
#include "pm/coordinator/coordinator.hpp"
#include "pm/coordinator/partial_reports.hpp"
#include "pm/link.hpp"
#include "pm/proxy/proxy.hpp"
#include "pmi/ticket.hpp"
#include "util/controls.hpp"
#include "util/error.hpp"
#include "util/settings.hpp"
#include "util/unix_socket.hpp"

namespace tern::pm {
namespace {

Descriptor take_over(int number) {
  Descriptor moved(fcntl(number, F_DUPFD_CLOEXEC, pmi::kAdoptedLifeline + 1));
  close(number);
  return moved;
}

int be_remote_proxy() {
  LineStream link(take_over(STDIN_FILENO), take_over(STDOUT_FILENO));
  fill_standard_streams();
  return run_proxy(std::move(link), {});
}

// Forked before mpiexec has opened anything else, and without an exec, which would double the time
// that a small job takes.
LocalProxy start_local_proxy(Descriptor adopted, Descriptor& lifeline) {
  auto [ours, theirs] = make_socket_pair();
  const pid_t child = fork();
  if (child < 0) fail_system("start a proxy");
  if (child > 0) return {child, std::move(ours)};
  ours = {};
  lifeline = {};
  _exit(run_proxy(LineStream(std::move(theirs)), std::move(adopted)));
}

Options read_command(const std::vector<std::string>& words) try {
  Options options = parse_options(words);
  clear_old_reports(options.apps);
  return options;
} catch (const BadCommand& refused) {
  clear_old_reports(refused.apps);
  throw;
}

int run(const std::vector<std::string>& words) {
  const std::string_view role = words.size() == 1 ? words[0] : std::string_view();
  if (role == kProxyFlag) return be_remote_proxy();

  fill_standard_streams();
  const bool adopts = role == pmi::kAdoptFlag;
  const Options options = adopts ? options_without_command() : read_command(words);
  if (options.action != Options::Action::run) {
    const bool help = options.action == Options::Action::help;
    std::fputs(help ? kHelp : "mpiexec (" PACKAGE_NAME ") " PACKAGE_VERSION "\n", stdout);
    return 0;
  }
  settings();  // a bad one is reported once, and not by every rank
  std::signal(SIGCHLD, SIG_DFL);
  Descriptor lifeline = adopts ? take_over(pmi::kAdoptedLifeline) : Descriptor();
  return coordinate(
      options,
      start_local_proxy(adopts ? take_over(pmi::kAdoptedConnection) : Descriptor(), lifeline));
}

}  // namespace
}  // namespace tern::pm

int main(int count, char** words) {
  try {
    return tern::pm::run({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mpiexec: %s\n", tern::without_controls(error.what()).c_str());
    return 2;
  }
}
