#include "pmi/own_process.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>
#include <utility>

#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/small_file.hpp"

namespace tern::pmi {

std::vector<std::string> current_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return entries;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<int> number_variable(const char* name) {
  const std::optional<std::int64_t> number = parse_integer(variable(name));
  if (!number || !std::in_range<int>(*number)) return std::nullopt;
  return static_cast<int>(*number);
}

std::string current_directory() {
  const std::unique_ptr<char, decltype(&std::free)> name(get_current_dir_name(), std::free);
  return name ? name.get() : "";
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string sharing_domain() {
  const std::string boot = read_small_file("/proc/sys/kernel/random/boot_id");
  if (boot.empty() && (errno == EMFILE || errno == ENFILE)) fail_system("identify this host");
  struct stat network {};
  if (boot.empty() || stat("/proc/self/ns/net", &network) != 0) return {};
  return fmt::format("{}/{}/{}", trimmed(boot), network.st_ino, geteuid());
}

}  // namespace tern::pmi
