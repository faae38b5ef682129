#include "util/shared_library.hpp"

#include <cstdlib>
#include <memory>

namespace tern {

std::vector<std::string> own_plugin_folders() {
  static constexpr char kInThisFile = 0;
  Dl_info own{};
  dladdr(&kInThisFile, &own);
  const bool in_library = std::string_view(own.dli_fname).find(".so") != std::string_view::npos;
  const std::unique_ptr<char, void (*)(void*)> file(
      realpath(in_library ? own.dli_fname : "/proc/self/exe", nullptr), free);
  if (file == nullptr) return {};
  std::string folder = file.get();
  folder.erase(folder.rfind('/'));
  if (folder.ends_with("/.libs")) folder.erase(folder.rfind('/'));  // not yet installed
  std::vector<std::string> folders{folder + (in_library ? "/tern" : "/../lib/tern")};
  folders.push_back(folders.back() + "/.libs");
  if (!in_library) folders.emplace_back(TERN_PLUGIN_FOLDER);
  return folders;
}

}  // namespace tern
