#include "pm/coordinator/input.hpp"

#include <array>
#include <cerrno>

#include "pm/link.hpp"

namespace tern::pm {
namespace {

constexpr Nanoseconds kBackgroundPause = 200 * kMillisecond;

bool in_background() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

bool shares_input(const Site& site) { return site.local() && isatty(STDIN_FILENO) == 0; }

void Input::send_to(std::shared_ptr<Site> site) {
  if (!shares_input(*site)) site_ = std::move(site);
}

void Input::watch(EventLoop& loop) {
  if (!site_ || uncredited_ >= kStreamWindow) return;
  if (awake_time() < resume_) {
    loop.at(resume_, [] {});
  } else {
    loop.when_ready(STDIN_FILENO, POLLIN, [this] { forward(); });
  }
}

void Input::forward() {
  if (!site_) return;
  // What is typed meanwhile is for the shell.
  if (in_background()) {
    resume_ = awake_time() + kBackgroundPause;
    return;
  }
  std::array<char, kStreamChunk> data;
  const ssize_t length = read(STDIN_FILENO, data.data(), data.size());
  if (length < 0 && errno == EAGAIN) return;
  const std::string_view bytes(data.data(), length > 0 ? length : 0);
  site_->send(Message("input").add("data", bytes));
  uncredited_ += bytes.size();
  if (bytes.empty()) stop();
}

}  // namespace tern::pm
