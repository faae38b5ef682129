#include "pm/proxy/activity.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>

#include "util/small_file.hpp"

namespace tern::pm {
namespace {

std::int64_t io_count(const std::string& file, std::string_view label) {
  const std::string text = read_small_file(file);
  const std::size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::strtoll(&text[at + label.size()], nullptr, 10);
}

Nanoseconds timespec_in(pid_t process, std::uint64_t address) {
  const Descriptor memory(open(fmt::format("/proc/{}/mem", process).c_str(), O_RDONLY | O_CLOEXEC));
  timespec time{};
  if (pread(memory.get(), &time, sizeof time, static_cast<off_t>(address)) < 0) return 0;
  return std::min<Nanoseconds>(time.tv_sec, kNever / 2 / kSecond) * kSecond + time.tv_nsec;
}

}  // namespace

Activity activity_of(pid_t process) {
  Activity activity;
  activity.written = io_count(fmt::format("/proc/{}/io", process), "wchar:");
  activity.read = io_count(fmt::format("/proc/{0}/task/{0}/io", process), "rchar:");

  // The number of the call that it is blocked in, and the arguments.
  std::string text = read_small_file(fmt::format("/proc/{}/syscall", process));
  char* rest = text.data();
  std::array<std::uint64_t, 6> words{};
  for (std::uint64_t& word : words) word = std::strtoull(rest, &rest, 0);
  if (rest == text.data()) return activity;
  const auto [call, first, second, third, fourth, fifth] = words;
  activity.blocked_in_write = call == SYS_write || call == SYS_writev;
  if (call == SYS_nanosleep) activity.nap = timespec_in(process, first);
  // With no descriptor to watch these are sleeps too, as in Perl, Tcl and Python before 3.11.
  if (call == SYS_pselect6 && first == 0) activity.nap = timespec_in(process, fifth);
  if (call == SYS_ppoll && second == 0) activity.nap = timespec_in(process, third);
#ifdef SYS_poll
  if (call == SYS_poll && second == 0) activity.nap = static_cast<int>(third) * kMillisecond;
#endif
  if (call == SYS_clock_nanosleep) {
    const clockid_t clock = first == CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    activity.nap = timespec_in(process, third) - (second == TIMER_ABSTIME ? now(clock) : 0);
  }
  return activity;
}

std::optional<int> piped_input_of(pid_t process, ino_t other_than) {
  const std::string input = fmt::format("/proc/{}/fd/0", process);
  struct stat facts {};
  if (stat(input.c_str(), &facts) != 0 || !S_ISFIFO(facts.st_mode) || facts.st_ino == other_than) {
    return std::nullopt;
  }
  const Descriptor pipe(open(input.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  int unread = 0;
  ioctl(pipe.get(), FIONREAD, &unread);
  return unread;
}

}  // namespace tern::pm
