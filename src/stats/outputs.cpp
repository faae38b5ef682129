#include "stats/outputs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "util/error.hpp"
#include "util/settings.hpp"

namespace tern::stats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWriterKey = "writes_report";

// A terminal or a pipe takes any number of reports.
bool is_stream(const fs::path& path) {
  std::error_code absent;
  return fs::is_other(path, absent);
}

// A spawned job inherits its parent's settings, so its files bear its id.
fs::path path_for(const std::string& setting, const pmi::JobFacts& job) {
  fs::path path = fs::absolute(setting);
  if (job.parent_port.empty() || is_stream(path)) return path;
  return path.replace_extension(fmt::format(".{:016x}{}", job.id, path.extension().string()));
}

// Sets errno if not. Only trying tells: access() lets root do anything.
bool can_write(const fs::path& path) {
  if (is_stream(path)) return access(path.c_str(), W_OK) == 0;
  if (Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC))) return true;
  if (errno != ENOENT) return false;
  std::string trial = path.parent_path() / ".tern-XXXXXX";
  const Descriptor made(mkostemp(trial.data(), O_CLOEXEC));
  return made && unlink(trial.c_str()) == 0;
}

// The first rank that keeps statistics writes. If that is rank 0, other hosts need not have its
// folders. Asking may wait for rank 0 to start, so it is left until a file proves unwritable.
bool may_have_to_write(const pmi::JobFacts& job) {
  if (job.host_of[job.rank] == job.host_of[0]) return true;
  try {
    return pmi::client().fetch(0, kWriterKey) != "1";
  } catch (const Error&) {
    return true;  // it has ended without using MPI
  }
}

}  // namespace

void announce_writer(pmi::Client& launcher) {
  if (launcher.job().rank != 0 || launcher.job().host_count == 1) return;
  launcher.publish(kWriterKey, settings().wants_statistics() ? "1" : "0");
}

Outputs::Outputs(const pmi::JobFacts& job) {
  const File wanted[] = {{"TERN_STATS_JSON", settings().stats_json, write_json},
                         {"TERN_STATS_HTML", settings().stats_html, write_page},
                         {"TERN_STATS_TIMELINE", settings().stats_timeline, write_timeline}};
  for (const File& file : wanted) {
    if (file.path.empty()) continue;
    const fs::path path = path_for(file.path, job);
    if (const int obstacle = can_write(path) ? 0 : errno; obstacle != 0 && may_have_to_write(job)) {
      fail(MPI_ERR_OTHER, "{} names {}, which cannot be written: {}; name another file",
           file.variable, path.string(), std::strerror(obstacle));
    }
    for (const File& other : files_) {
      if (fs::path(other.path).lexically_normal() == path.lexically_normal() && !is_stream(path)) {
        fail(MPI_ERR_OTHER, "{} and {} both name {}; give each a file of its own", other.variable,
             file.variable, path.string());
      }
    }
    files_.push_back({file.variable, path, file.write});
  }
}

void Outputs::write(const Report& report) const {
  if (settings().stats) write_table(report, stderr);
  for (const File& file : files_) {
    std::FILE* const out = std::fopen(file.path.c_str(), "we");
    if (out != nullptr) {
      file.write(report, out);
      const bool failed = std::ferror(out) != 0;
      if (std::fclose(out) == 0 && !failed) continue;
    }
    warn("cannot write {} ({}): {}", file.path, file.variable, std::strerror(errno));
  }
}

}  // namespace tern::stats
