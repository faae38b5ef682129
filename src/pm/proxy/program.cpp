#include "pm/proxy/program.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>

#include "pmi/own_process.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/shared_library.hpp"

namespace tern::pm {
namespace {

using Environment = std::map<std::string, std::string, std::less<>>;

// An outer launcher's variables would make a rank join the wrong job.
bool is_launchers(std::string_view name) {
  constexpr std::array kPrefixes{
      "PMI_", "PMIX_", "TERN_PMI_", "OMPI_COMM_WORLD_", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"};
  return !name.starts_with("PMIX_MCA_") &&
         std::ranges::any_of(kPrefixes, [&](const char* start) { return name.starts_with(start); });
}

bool describes_host(std::string_view name) {
  constexpr std::array kNames{"HOSTNAME",      "SSH_CLIENT",      "SSH_CONNECTION", "SSH_TTY",
                              "SSH_AUTH_SOCK", "SLURMD_NODENAME", "SLURM_NODEID"};
  return std::ranges::count(kNames, name) != 0;
}

// This host's own, beside this mpiexec.
std::string folder_of_library(const std::string& name) {
  for (const std::string& plugins : own_plugin_folders()) {
    std::string folder = plugins.substr(0, plugins.rfind("/tern"));
    if (access(fmt::format("{}/{}", folder, name).c_str(), R_OK) == 0) return folder;
  }
  fail(kNotFound, "-shared-malloc needs {}, which is not in Tern's lib folder; install it there",
       name);
}

// Ahead of the user's own allocator, to which it passes all but large blocks.
void preload_shared_malloc(Environment& environment) {
  const std::string name = "libtern_malloc.so.1";
  std::string& preloads = environment["LD_PRELOAD"];
  // A spawned job inherits it.
  if (preloads.find("libtern_malloc.so") != std::string::npos) return;
  const auto joined = [](const std::string& first, const std::string& second) {
    return first + (first.empty() || second.empty() ? "" : ":") + second;
  };
  const std::string folder = folder_of_library(name);
  // LD_PRELOAD has no way to quote a space.
  const bool can_be_named = folder.find(' ') == std::string::npos;
  preloads = joined(can_be_named ? folder + '/' + name : name, preloads);
  if (!can_be_named)
    environment["LD_LIBRARY_PATH"] = joined(environment["LD_LIBRARY_PATH"], folder);
}

Environment environment_for(const App& app, bool logged_in) {
  Environment environment;
  const auto add = [&](const std::vector<std::string>& entries, bool from_another_host) {
    for (const std::string& entry : entries) {
      const std::size_t equals = entry.find('=');
      const std::string name = entry.substr(0, equals);
      if (equals == std::string::npos || is_launchers(name)) continue;
      if (!from_another_host || !describes_host(name)) environment[name] = entry.substr(equals + 1);
    }
  };
  if (logged_in) add(pmi::current_environment(), false);
  add(app.inherited, logged_in);
  const auto count = environment.find(kThreadCountVariable);
  if (count != environment.end() && count->second == app.variable(kFittedCountVariable)) {
    environment.erase(count);
  }
  add(app.settings, false);
  const auto shared_malloc = environment.find("TERN_SHARED_MALLOC");
  if (shared_malloc != environment.end() && parse_flag(shared_malloc->second).value_or(false)) {
    preload_shared_malloc(environment);
  }
  // Python holds back what it prints into a pipe, and would lose it when the job is killed.
  environment.emplace("PYTHONUNBUFFERED", "1");
  return environment;
}

std::string inside(const std::string& folder, std::string_view path) {
  if (path.starts_with('/') || folder.empty()) return std::string(path);
  return fmt::format("{}/{}", folder, path.starts_with("./") ? path.substr(2) : path);
}

bool can_enter(const std::string& folder) { return access((folder + "/.").c_str(), X_OK) == 0; }

std::string find_file(const App& app, const std::string& directory, std::string_view search_path) {
  const bool bare = app.program.find('/') == std::string::npos;
  std::vector<std::string> folders;
  const auto search = [&](std::string_view list) {
    if (list.empty()) return;
    for (const std::string_view folder : split(list, ':')) {
      folders.push_back(inside(app.origin, folder));
    }
  };
  search(app.path);
  if (bare) search(search_path);
  folders.push_back(directory.empty() ? "." : directory);
  folders.push_back(app.origin);

  std::string unusable;
  for (const std::string& folder : folders) {
    std::string file = inside(folder, app.program);
    struct stat facts {};
    if (stat(file.c_str(), &facts) != 0) continue;
    if (S_ISREG(facts.st_mode) && access(file.c_str(), X_OK) == 0) return file;
    if (unusable.empty()) unusable = file;
  }
  if (!unusable.empty()) {
    fail(kCannotExecute, "cannot run '{}': it is not an executable file", unusable);
  }
  fail(kNotFound, "cannot find the program '{}'{}", app.program,
       bare ? " in PATH or the working directory" : "");
}

}  // namespace

Program::Program(const App& app, bool logged_in) {
  if (!app.directory.empty()) {
    plan.directory = inside(app.origin, app.directory);
    if (!can_enter(plan.directory)) fail_system(fmt::format("enter '{}'", plan.directory), 1);
  } else if (can_enter(app.origin)) {
    plan.directory = app.origin;
  } else if (logged_in) {
    notice = fmt::format("'{}' cannot be entered, so ranks start in '{}'; -wdir chooses another",
                         app.origin, pmi::current_directory());
  }

  Environment environment = environment_for(app, logged_in);
  if (environment.contains("PWD")) {
    environment["PWD"] = plan.directory.empty() ? pmi::current_directory() : plan.directory;
  }
  threads = ThreadWishes([&](const char* name) {
    const auto found = environment.find(name);
    return found == environment.end() ? std::string_view() : found->second;
  });
  if (!threads.counted) environment.erase(kThreadCountVariable);
  const auto path = environment.find("PATH");
  plan.file = find_file(app, plan.directory,
                        path != environment.end() ? path->second : pmi::variable("PATH"));
  // A relative name that was found elsewhere would mislead a program that runs itself again.
  const bool moved = app.program.find('/') != std::string::npos &&
                     plan.file != inside(plan.directory, app.program);
  plan.arguments = app.arguments;
  plan.arguments.insert(plan.arguments.begin(), moved ? plan.file : app.program);
  for (const auto& [name, value] : environment) {
    plan.environment.push_back(fmt::format("{}={}", name, value));
  }
}

}  // namespace tern::pm
