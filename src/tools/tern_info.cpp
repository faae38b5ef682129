// tern-info: how this Tern was built, the limits on memory, and every setting with its value and
// meaning.

#include <config.h>
#include <fmt/core.h>
#include <tern/mpi_defs.h>

#include <cstdio>
#include <exception>
#include <string_view>

#include "netmod/loader.hpp"
#include "util/controls.hpp"
#include "util/memory_limits.hpp"
#include "util/parse.hpp"
#include "util/settings.hpp"

namespace tern {
namespace {

constexpr std::string_view kUsage =
    "Usage: tern-info [--help | --version]\n"
    "Shows how Tern was built, every TERN_* setting with its value and meaning, the limits on\n"
    "shared memory, and the netmods.\n"
    "Exits with status 1 if a setting in the environment is invalid.\n";

void print_build() {
  fmt::print("Build\n");
  fmt::print("  version       {}\n", PACKAGE_STRING);
  fmt::print("  MPI standard  {}.{}\n", MPI_VERSION, MPI_SUBVERSION);
  fmt::print("  ABI           MPICH (libmpi.so.12)\n");
  fmt::print("  compiler      {}\n", __VERSION__);
  fmt::print("  flags         {}\n", trimmed(TERN_BUILD_FLAGS));
}

void print_settings() {
  fmt::print("\nSettings\n");
  for (const SettingDescription& setting : describe_settings()) {
    fmt::print("  {}={}", setting.variable, without_controls(setting.value));
    if (setting.value != setting.default_value) {
      fmt::print("  (default: {})", setting.default_value.empty() ? "none" : setting.default_value);
    }
    fmt::print("\n      {}\n", setting.meaning);
    if (!setting.accepts.empty()) fmt::print("      Accepts {}.\n", setting.accepts);
  }
}

void print_limits() {
  const std::vector<MemoryLimit> limits = shared_memory_limits();  // throws for an invalid setting
  fmt::print("\nRoom for shared memory\n");
  for (const MemoryLimit& limit : limits) {
    fmt::print("  {:>10}  by {}{}\n", size_text(limit.room), limit.source,
               limit.source == tightest(limits).source ? ", the tightest" : "");
  }
}

int run(int argc, char** argv) {
  if (argc > 1) {
    const std::string_view option = argv[1];
    if (option == "--help" || option == "-h") {
      fmt::print("{}", kUsage);
      return 0;
    }
    if (option == "--version") {
      fmt::print("{}\n", PACKAGE_STRING);
      return 0;
    }
    fmt::print(stderr, "tern-info: unknown argument '{}'\n{}", without_controls(option), kUsage);
    return 2;
  }
  print_build();
  print_settings();
  std::fflush(stdout);  // Complaints come after the list, where they are seen.
  warn_of_unknown_settings();
  print_limits();
  fmt::print("\nNetmods\n{}", netmod::describe_netmods());
  return 0;
}

}  // namespace
}  // namespace tern

int main(int argc, char** argv) {
  try {
    return tern::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tern-info: %s\n", tern::without_controls(error.what()).c_str());
    return 1;
  }
}
