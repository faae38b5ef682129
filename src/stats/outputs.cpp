#include "stats/outputs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "pmi/own_process.hpp"
#include "stats/report/delivery.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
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

Destinations destinations_of(const pmi::JobFacts& job) {
  Destinations found{settings().stats,
                     {settings().stats_json, settings().stats_html, settings().stats_timeline}};
  for (std::string& path : found.files) {
    if (!path.empty()) path = path_for(path, job);
  }
  return found;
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

void clear_outputs(const pmi::JobFacts& job) {
  // Not through settings(), which may be about to refuse the job for another variable.
  for (const FileKind& kind : kFileKinds) {
    const std::string setting(trimmed(pmi::variable(kind.variable)));
    if (!setting.empty()) clear_report(path_for(setting, job));
  }
}

Destinations check_outputs(const pmi::JobFacts& job) {
  Destinations found = destinations_of(job);
  for (std::size_t kind = 0; kind < kFileKinds.size(); ++kind) {
    const fs::path path = found.files[kind];
    const char* const variable = kFileKinds[kind].variable;
    if (path.empty()) continue;
    if (const int obstacle = can_write(path) ? 0 : errno; obstacle != 0 && may_have_to_write(job)) {
      fail(MPI_ERR_OTHER, "{} names {}, which cannot be written: {}; name another file", variable,
           path.string(), std::strerror(obstacle));
    }
    for (std::size_t other = 0; other < kind && !is_stream(path); ++other) {
      if (fs::path(found.files[other]).lexically_normal() == path.lexically_normal()) {
        fail(MPI_ERR_OTHER, "{} and {} both name {}; give each a file of its own",
             kFileKinds[other].variable, variable, path.string());
      }
    }
  }
  return found;
}

}  // namespace tern::stats
