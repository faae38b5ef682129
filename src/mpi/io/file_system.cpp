#include "mpi/io/file_system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <fstream>

#include "util/descriptor.hpp"

namespace tern::io {
namespace {

constexpr long kLustreMagic = 0x0bd00bd0;
constexpr long kBeegfsMagic = 0x19830326;

long file_system_of(int descriptor) noexcept {
  struct statfs facts {};
  return fstatfs(descriptor, &facts) == 0 ? facts.f_type : 0;
}

// With a comma on either side of each. Empty if the mount is not listed.
std::string mount_options_of(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) return {};
  const std::string device = fmt::format(" {}:{} ", major(status.st_dev), minor(status.st_dev));
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(device) != std::string::npos) return "," + line.substr(line.rfind(' ') + 1) + ",";
  }
  return {};
}

}  // namespace

std::string_view without_driver(std::string_view name) noexcept {
  constexpr std::string_view kDrivers[] = {
      "beegfs:", "daos:",  "gpfs:", "hfs:",     "ime:", "lustre:", "nfs:", "panfs:", "pfs:",
      "piofs:",  "pvfs2:", "pvfs:", "quobyte:", "sfs:", "testfs:", "ufs:", "xfs:",   "zoidfs:"};
  for (const std::string_view driver : kDrivers) {
    if (name.size() >= driver.size() &&
        strncasecmp(name.data(), driver.data(), driver.size()) == 0) {
      return name.substr(driver.size());
    }
  }
  return name;
}

void refresh_directories(std::string_view name) {
  const auto refresh = [](std::string_view directory) {
    struct statx status {};
    return statx(AT_FDCWD, std::string(directory).c_str(), AT_STATX_FORCE_SYNC, STATX_MTIME,
                 &status) == 0;
  };
  if (!name.starts_with('/')) refresh(".");
  std::size_t slash = name.find('/');
  while (slash != std::string_view::npos && refresh(name.substr(0, slash + 1))) {
    slash = name.find('/', slash + 1);
  }
}

void sync_directory_of(int descriptor) noexcept {
  std::array<char, 32> link{};
  fmt::format_to_n(link.data(), link.size() - 1, "/proc/self/fd/{}", descriptor);
  std::array<char, PATH_MAX> path{};
  if (realpath(link.data(), path.data()) == nullptr) return;
  path[std::string_view(path.data()).rfind('/') + 1] = '\0';
  const Descriptor directory(open(path.data(), O_RDONLY | O_CLOEXEC));
  if (directory) fsync(directory.get());
}

bool is_on_nfs(int descriptor) noexcept { return file_system_of(descriptor) == NFS_SUPER_MAGIC; }

bool locks_may_be_local(int descriptor) {
  const long type = file_system_of(descriptor);
  // Whether these pass their locks on is a matter of settings that no mount option shows.
  if (type == kBeegfsMagic || type == FUSE_SUPER_MAGIC) return true;
  if (type != NFS_SUPER_MAGIC && type != kLustreMagic) return false;
  const std::string options = mount_options_of(descriptor);
  constexpr std::array kLocal{",nolock,", ",local_lock=posix,", ",local_lock=all,", ",localflock,"};
  return std::ranges::any_of(
      kLocal, [&](const char* option) { return options.find(option) != std::string::npos; });
}

}  // namespace tern::io
