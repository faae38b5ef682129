// Facts of the calling process that both ends of a launch pass on.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tern::pmi {

// "NAME=value" for each variable.
std::vector<std::string> current_environment();
// Empty if the variable is not set.
std::string_view variable(const char* name);
std::optional<int> number_variable(const char* name);
// As the shell knows it, through symbolic links that other hosts may share. Empty if it has gone.
std::string current_directory();
std::string host_name();
// Equal in processes that can reach each other's abstract sockets and trust each other with memory:
// those of one kernel, network namespace and user. Empty without /proc.
std::string sharing_domain();

// An exit status has eight bits, and an abort with 256 must not look like success.
constexpr int exit_status_for_abort(int code) {
  return code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
}

}  // namespace tern::pmi
