#include "pm/coordinator/site.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <climits>

#include "config.h"
#include "pm/addresses.hpp"
#include "pm/link.hpp"
#include "pm/processes.hpp"
#include "pmi/own_process.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"

namespace tern::pm {
namespace {

using Words = std::vector<std::string>;

// How long a proxy may take to kill its ranks, and its carrier to exit after the link has closed.
// A lost host's carrier gets longer, since its status is the explanation.
constexpr Nanoseconds kFinishPatience = 3 * kSecond;
constexpr Nanoseconds kCarrierPatience = 200 * kMillisecond;
constexpr Nanoseconds kLostCarrierPatience = kSecond;

std::string own_executable() {
  std::array<char, PATH_MAX> path{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) < 0) fail_system("find mpiexec");
  return path.data();
}

// ssh hands its command to the user's shell. This path is the only text that a shell ever sees.
std::string quoted_for_shell(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

// A command with flags of its own, unless the whole of it names a file.
Words words_of_command(const std::string& command) {
  if (access(command.c_str(), X_OK) == 0) return {command};
  Words words;
  for (const std::string_view word : split(command, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

Words carrier_command(const Host& host, const Options& options) {
  if (options.bootstrap == Bootstrap::fork) return {own_executable(), kProxyFlag};
  Words words = words_of_command(options.bootstrap_command);
  const auto add = [&words](const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
  };
  if (options.bootstrap == Bootstrap::slurm) {
    if (words.empty()) add({"srun"});
    add({"--nodes=1", "--ntasks=1", "--ntasks-per-node=1", "--nodelist=" + host.name, "--overlap",
         "--whole", "--cpu-bind=none", "--mpi=none", "--quiet", own_executable(), kProxyFlag});
    return words;
  }
  if (words.empty()) add({options.bootstrap == Bootstrap::ssh ? "ssh" : "rsh"});
  // A stand-in for ssh may know none of its options. Nobody is there to type a password.
  if (split(words[0], '/').back() == "ssh") add({"-T", "-x", "-o", "BatchMode=yes"});
  if (!host.user.empty()) add({"-l", host.user});
  add({host.name, quoted_for_shell(own_executable()), kProxyFlag});
  return words;
}

}  // namespace

bool is_this_host(const Host& host) {
  if (!host.user.empty()) return false;
  const std::string name = lower_case(host.name);
  if (name == "localhost" || name == "127.0.0.1" || name == "::1") return true;
  if (name.find_first_not_of("0123456789.") == std::string::npos ||
      name.find(':') != std::string::npos) {
    return std::ranges::count(own_addresses(), name) != 0;
  }
  const std::string own = lower_case(pmi::host_name());
  return name == own || own.starts_with(name + '.') || name.starts_with(own + '.') ||
         host.name == pmi::variable("SLURMD_NODENAME");
}

Site::Site(LocalProxy proxy)
    : name_(pmi::host_name()), carrier_(proxy.process), link_(std::move(proxy.link)) {}

Site::Site(const Host& host, const Options& options)
    : name_(host.name),
      logs_in_(options.bootstrap != Bootstrap::fork),
      patience_(settings().host_timeout) {
  auto [ours, theirs] = make_socket_pair();
  // Given our own standard error, ssh would make it nonblocking and write into the ranks' lines.
  auto [complaints, errors] = make_socket_pair();
  ChildPlan plan;
  plan.arguments = carrier_command(host, options);
  plan.file = carrier_name_ = plan.arguments[0];
  plan.environment = pmi::current_environment();
  plan.descriptors = {
      {theirs.get(), STDIN_FILENO}, {theirs.get(), STDOUT_FILENO}, {errors.get(), STDERR_FILENO}};
  plan.own_session = true;  // so that Ctrl-C does not cut the link
  plan.signal_when_orphaned = SIGTERM;
  Nursery nursery;
  carrier_ = nursery.start(plan);
  if (const std::optional<Nursery::Failure> failure = nursery.first_failure()) {
    waitpid(carrier_, nullptr, 0);
    errno = failure->error;
    fail_system(fmt::format("run '{}' to reach host {}", plan.file, name_));
  }
  link_ = LineStream(std::move(ours));
  complaints_ = LineStream(std::move(complaints));
  send(Message("locate"));
}

Site::~Site() {
  if (carrier_ == 0) return;
  if (greeted_ && loss_.empty()) fate_of_carrier();
  if (carrier_ == 0) return;
  // The carrier leads a process group, which holds whatever a stand-in for ssh has started.
  kill(-carrier_, SIGKILL);
  kill(carrier_, SIGKILL);
  waitpid(carrier_, nullptr, 0);
}

std::optional<int> Site::count(Domain kind) {
  const auto [entry, is_new] = counts_.try_emplace(kind);
  if (is_new) send(Message("count").add("domain", static_cast<int>(kind)));
  return entry->second;
}

void Site::finish(Nanoseconds linger, bool force) {
  finishing_ = true;
  forced_ = force;
  if (force) patience_ = std::min(patience_, awake_time() - last_sign_ + kFinishPatience);
  send(Message("finish").add("patience", linger));
  // A host that has not answered has nothing to lose, and is not waited for.
  if (!greeted_ && !local()) link_ = {};
}

void Site::watch(EventLoop& loop, const std::function<void(const Message&)>& handler) {
  if (gone()) return;
  link_.watch(loop, [this, handler] { receive(handler); });
  complaints_.watch(loop, [this, handler] { pass_on_complaints(handler); });
  if (patience_ != kNever) watch_silence(loop, handler);
}

// The kernel is asked when half the time has gone, and so has the other half to answer.
void Site::watch_silence(EventLoop& loop, const std::function<void(const Message&)>& handler) {
  const Nanoseconds time_to_ask = last_sign_ + patience_ / 2;
  if (probe_ && (forced_ || awake_time() < time_to_ask)) {
    probe_->stop();
    if (!forced_) loop.at(time_to_ask, [] {});
  } else if (probe_) {
    probe_->watch(loop, [this, handler] {
      last_sign_ = awake_time();
      send(Message("ping"));
      if (last_sign_ < last_heard_ + patience_ || std::exchange(said_suspended_, true)) return;
      handler(Message("notice").add(
          "text", "its proxy is silent but its kernel answers; waiting for it to be resumed"));
    });
  }
  loop.at(last_sign_ + patience_, [this] {
    if (gone() || awake_time() < last_sign_ + patience_) return;
    const double seconds = static_cast<double>(patience_) / kSecond;
    lose(fmt::format("no answer for {:g} s (TERN_HOST_TIMEOUT)", seconds));
  });
}

void Site::pass_on_complaints(const std::function<void(const Message&)>& handler) {
  complaints_.receive();
  while (const auto line = complaints_.next_line()) {
    if (!trimmed(*line).empty()) handler(Message("notice").add("text", trimmed(*line)));
  }
}

void Site::receive(const std::function<void(const Message&)>& handler) {
  if (gone()) return;
  link_.receive();
  while (const auto line = link_.next_line()) {
    if (!greeted_) {
      greet(*line);
      continue;
    }
    const Message message = Message::parse(*line);
    if (message.command() == "fatal")
      loss_ = fmt::format("host {}: {}", name_, message.text("cause"));
    if (message.command() == "count")
      counts_[kDomains.at(message.number("domain"))] = message.number("value");
    if (message.command() == "location") probe_.emplace(message);
    handler(message);
  }
  if (greeted_) last_sign_ = last_heard_ = awake_time();
  said_suspended_ = false;
  if (!gone() || finishing_) return;
  lose(fate_of_carrier());
  pass_on_complaints(handler);
}

// Lines before the greeting come from login scripts.
void Site::greet(std::string_view line) {
  if (!line.starts_with("cmd=hello ")) return;
  greeted_ = true;
  const std::string version = Message::parse(line).text("version");
  if (version != PACKAGE_VERSION) {
    lose(fmt::format("it has Tern {}, and this host has {}", version, PACKAGE_VERSION));
  }
}

void Site::lose(const std::string& cause) {
  link_ = {};
  if (!loss_.empty()) return;
  loss_ = fmt::format("{} host {}: {}", greeted_ ? "lost the proxy on" : "cannot start a proxy on",
                      name_, cause);
}

std::string Site::fate_of_carrier() {
  int status = 0;
  const Nanoseconds deadline =
      awake_time() + (finishing_ ? kCarrierPatience : kLostCarrierPatience);
  for (timespec pause{0, 20 * kMicrosecond}; waitpid(carrier_, &status, WNOHANG) == 0;
       pause.tv_nsec *= 2) {
    if (awake_time() > deadline) return "its connection closed";
    nanosleep(&pause, nullptr);
  }
  carrier_ = 0;
  const std::string who = logs_in_ ? carrier_name_ : "it";
  if (WIFSIGNALED(status))
    return fmt::format("{} was killed by {}", who, describe_signal(WTERMSIG(status)));
  const bool missing = WEXITSTATUS(status) == 127 && !greeted_;
  return fmt::format("{} exited with status {}{}", who, WEXITSTATUS(status),
                     missing ? "; Tern must be installed at the same path on every host" : "");
}

}  // namespace tern::pm
