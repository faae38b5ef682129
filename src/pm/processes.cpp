#include "pm/processes.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <map>
#include <memory>

#include "pm/event_loop.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/small_file.hpp"

namespace tern::pm {
namespace {

// A process in an uninterruptible sleep, or of another user, outlasts SIGKILL.
constexpr Nanoseconds kKillPatience = 2 * kSecond;

const rlimit& original_limit() {
  static const rlimit limit = [] {
    rlimit found{};
    getrlimit(RLIMIT_NOFILE, &found);
    return found;
  }();
  return limit;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Returns only on failure. No source descriptor may have the number of an earlier target.
// `reports` moves out of the way of the targets.
void become(const ChildPlan& plan, char** arguments, char** environment, int& reports) {
  if (!plan.directory.empty() && chdir(plan.directory.c_str()) != 0) return;
  for (const auto& [ours, theirs] : plan.descriptors) {
    if (theirs == reports) reports = fcntl(reports, F_DUPFD_CLOEXEC, 0);
    if ((ours == theirs ? fcntl(ours, F_SETFD, 0) : dup2(ours, theirs)) < 0) return;
  }
  setrlimit(RLIMIT_NOFILE, &original_limit());
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (plan.file.find('/') != std::string::npos) {
    // execvpe gives what the kernel cannot run to the shell: right for a script without "#!", but
    // not for a binary that is damaged or for another processor.
    execve(plan.file.c_str(), arguments, environment);
    if (errno != ENOEXEC || read_small_file(plan.file).starts_with("\177ELF")) return;
  }
  execvpe(plan.file.c_str(), arguments, environment);
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> found;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc"), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (const auto number = parse_integer(entry->d_name))
      found.push_back(static_cast<pid_t>(*number));
  }
  return found;
}

// Only our own unreaped children are signalled, whose numbers cannot have been reused.
void kill_children() {
  for (const pid_t process : all_processes()) {
    siginfo_t state{};
    if (waitid(P_PID, process, &state, WEXITED | WNOHANG | WNOWAIT) == 0) kill(process, SIGKILL);
  }
}

bool children_remain() {
  while (true) {
    const pid_t reaped = waitpid(-1, nullptr, WNOHANG);
    if (reaped <= 0) return reaped == 0;
  }
}

}  // namespace

pid_t Nursery::start(const ChildPlan& plan) {
  std::vector<char*> arguments = pointers_to(plan.arguments);
  std::vector<char*> environment = pointers_to(plan.environment);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail_system("start a process");
  if (child > 0) {
    // The child does so too, but its group may be signalled before it has run.
    if (!plan.own_session) setpgid(child, child);
    return child;
  }

  plan.own_session ? setsid() : setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(plan.signal_when_orphaned));
  if (getppid() != parent) _exit(1);
  int reports = reports_.second.get();
  Failure failure{};
  failure.in_binding = !plan.cpus.empty() && !bind_to_cpus(plan.cpus);
  if (!failure.in_binding) become(plan, arguments.data(), environment.data(), reports);
  failure.error = errno;
  failure.child = getpid();
  _exit(write(reports, &failure, sizeof failure) < 0 ? 126 : 127);
}

std::optional<Nursery::Failure> Nursery::first_failure() {
  reports_.second = {};
  std::optional<Failure> first;
  for (Failure failure{}; read(reports_.first.get(), &failure, sizeof failure) > 0;) {
    if (!first || failure.child < first->child) first = failure;
  }
  return first;
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1UL); }

bool has_children() {
  siginfo_t state{};
  return waitid(P_ALL, 0, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void kill_descendants() {
  const Nanoseconds deadline = awake_time() + kKillPatience;
  while (children_remain() && awake_time() < deadline) {
    kill_children();
    const timespec pause{0, kMillisecond};
    nanosleep(&pause, nullptr);
  }
}

bool descends_from(pid_t process, pid_t ancestor) {
  while (process > 1 && process != ancestor) process = status_of(process).parent;
  return process == ancestor;
}

ProcessStatus status_of(pid_t process) {
  const std::string text = read_small_file(fmt::format("/proc/{}/stat", process));
  // "pid (name) state parent ...", where the name may hold anything.
  const std::size_t name_start = text.find('(') + 1;
  const std::size_t name_end = text.rfind(')');
  if (name_end == std::string::npos) return {};
  const std::vector<std::string_view> fields = split(std::string_view(text).substr(name_end), ' ');
  const auto field = [&](std::size_t number) {  // as proc(5) counts
    return parse_integer(fields.at(number - 2)).value_or(0);
  };
  const std::int64_t ticks = field(14) + field(15) + field(16) + field(17);
  return {process, text.substr(name_start, name_end - name_start), fields.at(1)[0],
          static_cast<pid_t>(field(4)), ticks * (kSecond / sysconf(_SC_CLK_TCK))};
}

std::vector<ProcessStatus> descendants() {
  std::multimap<pid_t, ProcessStatus> by_parent;
  for (const pid_t process : all_processes()) {
    const ProcessStatus status = status_of(process);
    by_parent.emplace(status.parent, status);
  }
  std::vector<ProcessStatus> found;
  const auto take_children = [&](pid_t parent) {
    while (auto child = by_parent.extract(parent)) found.push_back(std::move(child.mapped()));
  };
  take_children(getpid());
  for (std::size_t next = 0; next < found.size();) take_children(found[next++].process);
  std::erase_if(found, [](const ProcessStatus& status) { return status.state == 'Z'; });
  return found;
}

void raise_descriptor_limit() {
  const rlimit raised{original_limit().rlim_max, original_limit().rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
}

int descriptor_limit() {
  return static_cast<int>(std::min<rlim_t>(original_limit().rlim_max, INT_MAX));
}

int childrens_descriptor_limit() {
  return static_cast<int>(std::min<rlim_t>(original_limit().rlim_cur, INT_MAX));
}

std::string describe_signal(int number) {
  return fmt::format("signal {} ({})", number, strsignal(number));
}

}  // namespace tern::pm
