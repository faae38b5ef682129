#include "mpi/arguments/environment_info.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "mpi/memory/kinds.hpp"
#include "util/settings.hpp"

namespace tern::mpi {
namespace {

std::vector<std::string> own_command_line() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

}  // namespace

Ref<Info> make_environment_info(std::vector<std::string> words) {
  if (words.empty()) words = own_command_line();
  auto info = make_ref<Info>();
  // Callers size their buffers by MPI_MAX_INFO_VAL.
  const auto set = [&](std::string_view key, std::string_view value) {
    info->set(key, value.substr(0, MPI_MAX_INFO_VAL));
  };
  if (!words.empty()) set("command", words.front());
  if (words.size() > 1) {
    std::string arguments = words[1];
    for (std::size_t i = 2; i < words.size(); ++i) arguments.append(" ").append(words[i]);
    set("argv", arguments);
  }
  if (utsname system{}; uname(&system) == 0) {
    set("host", system.nodename);
    set("arch", system.machine);
  }
  if (std::array<char, MPI_MAX_INFO_VAL> path{}; getcwd(path.data(), path.size()) != nullptr) {
    set("wdir", path.data());
  }
  // Like the other keys, this says what was asked for; sessions and communicators say what is
  // given.
  if (const std::string kinds = setting_text("memory_alloc_kinds"); !kinds.empty()) {
    set(kMemoryKindsKey, kinds);
  }
  return info;
}

Info& environment_info() {
  if (Info* made = Info::find(MPI_INFO_ENV)) return *made;
  const Ref<Info> info = make_environment_info({});
  info->predefine(MPI_INFO_ENV);
  info->retain();
  return *info;
}

}  // namespace tern::mpi
