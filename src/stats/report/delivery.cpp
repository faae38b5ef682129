#include "stats/report/delivery.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>

#include "util/descriptor.hpp"

namespace tern::stats {
namespace {

using Writer = decltype(FileKind::write);

// Opening such a file afresh would truncate the job's log.
std::optional<int> own_stream_at(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return std::nullopt;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat own {};
    if (fstat(stream, &own) == 0 && own.st_dev == file.st_dev && own.st_ino == file.st_ino) {
      return stream;
    }
  }
  return std::nullopt;
}

// These three set errno when they fail.
bool write_and_close(const Report& report, Writer write, std::FILE* out) {
  if (out == nullptr) return false;
  write(report, out);
  const bool failed = std::ferror(out) != 0;
  return std::fclose(out) == 0 && !failed;
}

bool print_report(const Report& report, Writer write, int stream, const Delivery& delivery) {
  char* text = nullptr;
  std::size_t length = 0;
  const bool made = write_and_close(report, write, open_memstream(&text, &length));
  const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
  return made && delivery.print(stream, {text, length});
}

bool write_file(const Report& report, Writer write, const std::string& path,
                const Delivery& delivery) {
  if (const std::optional<int> stream = own_stream_at(path)) {
    return print_report(report, write, *stream, delivery);
  }
  const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
  Descriptor file(open(path.c_str(), delivery.waits_for_reader ? flags : flags | O_NONBLOCK, 0666));
  if (!file || fcntl(file.get(), F_SETFL, 0) != 0) return false;
  std::FILE* const out = fdopen(file.get(), "w");
  if (out != nullptr) file.release();
  return write_and_close(report, write, out);
}

}  // namespace

void clear_report(const std::string& path) {
  struct stat facts {};
  const char* const name = path.c_str();
  if (stat(name, &facts) != 0 || !S_ISREG(facts.st_mode) || own_stream_at(path) ||
      access(name, W_OK) != 0) {
    return;
  }
  if (lstat(name, &facts) == 0 && S_ISREG(facts.st_mode) && unlink(name) == 0) return;
  const Descriptor emptied(open(name, O_WRONLY | O_TRUNC | O_CLOEXEC));
}

std::vector<std::string> deliver(const Report& report, const Delivery& delivery) {
  const Destinations& destinations = report.ranks.front().destinations;
  std::vector<std::string> failures;
  if (destinations.table) print_report(report, write_table, STDERR_FILENO, delivery);
  for (std::size_t kind = 0; kind < kFileKinds.size(); ++kind) {
    const std::string& path = destinations.files[kind];
    if (path.empty() || write_file(report, kFileKinds[kind].write, path, delivery)) continue;
    failures.push_back(fmt::format("cannot write {} ({}): {}", path, kFileKinds[kind].variable,
                                   std::strerror(errno)));
    clear_report(path);
  }
  return failures;
}

}  // namespace tern::stats
