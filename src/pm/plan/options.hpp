// mpiexec's command line, in Hydra's and Open MPI's dialects.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pm/plan/app.hpp"
#include "pm/plan/layout.hpp"
#include "util/clock.hpp"
#include "util/error.hpp"

namespace tern::pm {

// How a proxy is started on another host. `fork` runs them all on this one.
enum class Bootstrap : std::uint8_t { ssh, rsh, slurm, fork };

// In these, %r is the rank, %g the job, %h the host and %s the stream.
struct OutputPatterns {
  std::string label;
  std::string output_file;
  std::string error_file;
};

struct Options {
  enum class Action : std::uint8_t { run, help, version };

  Action action = Action::run;
  std::vector<App> apps;
  HostList hosts;  // for apps and spawns that name none; never empty
  bool hosts_given = false;
  bool open_mpi = false;   // some flag has Open MPI's spelling
  int ranks_per_host = 0;  // replaces the slots
  LayoutFlags layout;
  bool report_bindings = false;
  Bootstrap bootstrap = Bootstrap::ssh;
  std::string bootstrap_command;  // empty for the usual one
  OutputPatterns output;
  int input_rank = 0;  // -1 for none
  Nanoseconds timeout = kNever;
  int universe_size = 0;  // 0 for the count of slots
};

// A command line's first fault, with as much of its programs' settings as could be made out.
struct BadCommand : Error {
  BadCommand(const Error& fault, std::vector<App> meant) : Error(fault), apps(std::move(meant)) {}
  std::vector<App> apps;
};

// Reads the files that flags name, and the environment. Throws BadCommand.
Options parse_options(const std::vector<std::string>& words);
// For the spawns of a program that mpiexec did not start.
Options options_without_command();

extern const char* const kHelp;

}  // namespace tern::pm
