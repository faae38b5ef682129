#include "pm/coordinator/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "pm/link.hpp"
#include "util/controls.hpp"
#include "util/error.hpp"

namespace tern::pm {
namespace {

// How long a whole line waits for an open one that is not growing, and how long anything waits.
constexpr Nanoseconds kIdlePatience = kSecond;
constexpr Nanoseconds kPatience = 5 * kSecond;

struct stat facts_of(int descriptor) {
  struct stat facts {};
  fstat(descriptor, &facts);
  return facts;
}

std::string expand(std::string_view pattern, int job, int rank, int stream, std::string_view host) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%' || at + 1 == pattern.size()) {
      text += pattern[at];
      continue;
    }
    switch (pattern[++at]) {
      case 'r':
        text += std::to_string(rank);
        break;
      case 'g':
        text += std::to_string(job);
        break;
      case 'h':
        text += host;
        break;
      case 's':
        text += stream == STDOUT_FILENO ? "stdout" : "stderr";
        break;
      case '%':
        text += '%';
        break;
      default:
        text += pattern.substr(at - 1, 2);
    }
  }
  return text;
}

}  // namespace

// The descriptor is shared with other processes, so it cannot be made nonblocking.
Page::Page(int descriptor)
    : descriptor_(descriptor),
      safe_write_(S_ISREG(facts_of(descriptor).st_mode) ? SIZE_MAX : PIPE_BUF) {}

void Page::take(Source& source, std::string_view data) {
  if (source.held.empty() && !data.empty()) {
    waiting_.push_back(&source);
    source.waiting_since = awake_time();
  }
  source.held += data;
  source.closed = data.empty();
  if (!source.has_line && (source.closed || data.find('\n') != std::string_view::npos ||
                           source.held.size() >= kStreamChunk)) {
    source.has_line = true;
    source.waiting_since = awake_time();
  }
  if (source.closed && source.held.empty() && writer_ == &source) writer_ = nullptr;
}

Nanoseconds Page::patience_ends() const {
  Nanoseconds end = kNever;
  for (const Source* source : waiting_) {
    const Nanoseconds since = std::max(source->waiting_since, line_began_);
    end = std::min(end, since + kPatience);
    if (source->has_line) end = std::min(end, std::max(since, line_grew_) + kIdlePatience);
  }
  return end;
}

Source* Page::choose() {
  if (writer_ != nullptr && !writer_->held.empty()) return writer_;
  if (waiting_.empty() || (writer_ != nullptr && awake_time() < patience_ends())) return nullptr;
  const Nanoseconds overdue = awake_time() - kPatience;
  const auto found = std::ranges::find_if(waiting_, [&](const Source* source) {
    return source->has_line || (writer_ == nullptr && source->waiting_since < overdue);
  });
  return found != waiting_.end() ? *found : waiting_.front();
}

void Page::copy(Source& source) {
  if (writer_ != &source) {
    if (std::exchange(line_open_, false)) queue_.append("\n");
    line_began_ = awake_time();
  }
  // A line is opened only when nobody else is waiting, or when there is nothing else to write.
  const std::size_t last_newline = source.held.rfind('\n');
  const bool whole_lines = last_newline != std::string::npos && waiting_.size() > 1;
  const std::size_t length = whole_lines ? last_newline + 1 : source.held.size();
  for (std::string_view rest(source.held.data(), length); !rest.empty();) {
    if (!line_open_) queue_.append(source.label);
    const std::size_t newline = source.label.empty() ? std::string_view::npos : rest.find('\n');
    const std::string_view part = rest.substr(0, std::min(newline, rest.size() - 1) + 1);
    queue_.append(part);
    line_open_ = part.back() != '\n';
    rest.remove_prefix(part.size());
  }
  line_grew_ = awake_time();
  if (last_newline != std::string::npos) line_began_ = line_grew_;
  writer_ = line_open_ && !source.closed ? &source : nullptr;

  source.held.erase(0, length);
  source.has_line = source.closed || source.held.size() >= kStreamChunk;
  source.waiting_since = line_grew_;
  waiting_.erase(std::ranges::find(waiting_, &source));
  if (!source.held.empty()) waiting_.push_back(&source);
  source.uncredited += length;
  if (source.uncredited >= kStreamChunk && source.give_credit) {
    source.give_credit(std::exchange(source.uncredited, 0));
  }
}

void Page::watch(EventLoop& loop) {
  while (queue_.size() < kStreamWindow) {
    Source* source = choose();
    if (source == nullptr) break;
    copy(*source);
    if (error_ != 0) queue_ = {};
  }
  if (queue_.size() < kStreamWindow) loop.at(patience_ends(), [] {});
  if (queue_.empty()) return;
  loop.when_ready(descriptor_, POLLOUT, [this] {
    // A slow reader is no fault of the open line's writer.
    if (queue_.size() >= kStreamWindow) line_began_ = awake_time();
    if (!queue_.write_to(descriptor_, safe_write_)) error_ = errno;
  });
}

Output::Output(OutputPatterns patterns)
    : patterns_(std::move(patterns)),
      output_(&pages_.emplace_back(STDOUT_FILENO)),
      errors_(output_) {
  const struct stat output = facts_of(STDOUT_FILENO);
  const struct stat errors = facts_of(STDERR_FILENO);
  if (output.st_dev != errors.st_dev || output.st_ino != errors.st_ino) {
    errors_ = &pages_.emplace_back(STDERR_FILENO);
  }
}

bool Output::streams_merge() const noexcept {
  return output_ == errors_ && patterns_.output_file.empty() && patterns_.error_file.empty() &&
         patterns_.label.find("%s") == std::string::npos;
}

Page& Output::page_for_file(const std::string& path) {
  auto& [file, page] = files_[path];
  if (page == nullptr) {
    file = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file) fail_system(fmt::format("create '{}'", path));
    page = &pages_.emplace_back(file.get());
  }
  return *page;
}

void Output::take(const Message& message, const std::string& host,
                  const std::function<void(const Message&)>& send_back) {
  const int job = message.number("job");
  const int rank = message.number("rank");
  const int stream = message.number("stream");
  const std::string data = message.text("data");
  auto found = streams_.find({job, rank, stream});
  if (found == streams_.end()) {
    if (data.empty()) return;
    const bool is_output = stream == STDOUT_FILENO;
    const std::string& file = is_output ? patterns_.output_file : patterns_.error_file;
    Stream fresh{{}, is_output ? output_ : errors_};
    if (!file.empty()) fresh.page = &page_for_file(expand(file, job, rank, stream, host));
    fresh.source.label = expand(patterns_.label, job, rank, stream, without_controls(host));
    fresh.source.give_credit = [=](std::size_t bytes) {
      Message credit("credit");
      credit.add("job", job).add("rank", rank).add("stream", stream);
      send_back(credit.add("bytes", static_cast<int>(bytes)));
    };
    found = streams_.emplace(std::tuple(job, rank, stream), std::move(fresh)).first;
  }
  if (!found->second.source.closed) found->second.page->take(found->second.source, data);
}

void Output::say(std::string_view text) {
  print(STDERR_FILENO, fmt::format("mpiexec: {}\n", without_controls(text)));
}

void Output::print(int stream, std::string_view lines) {
  Page& page = *(stream == STDOUT_FILENO ? output_ : errors_);
  page.take(own_[&page], lines);
}

void Output::close_sources() {
  for (auto& [key, stream] : streams_) stream.page->take(stream.source, "");
}

void Output::watch(EventLoop& loop) {
  for (Page& page : pages_) page.watch(loop);
  std::erase_if(streams_, [](const auto& entry) {
    return entry.second.source.closed && entry.second.source.held.empty();
  });
}

bool Output::empty() const { return std::ranges::all_of(pages_, &Page::empty); }

int Output::error() const {
  const auto found = std::ranges::find_if(pages_, &Page::error);
  return found == pages_.end() ? 0 : found->error();
}

}  // namespace tern::pm
