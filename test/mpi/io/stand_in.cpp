#undef _FORTIFY_SOURCE
#include "stand_in.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>

#include "harness/cases.hpp"

#define REAL(name) reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name))

namespace test {

std::atomic<int> data_syncs;
std::atomic<int> directory_syncs;
std::atomic<int> file_reads;
std::atomic<int> sync_error;

std::string_view stand_in() {
  const char* const name = std::getenv("STAND_IN");
  return name != nullptr ? name : "";
}

namespace {

constexpr off_t kPageSize = 4096;

class Client {
 public:
  explicit Client(int file) : file_(file), size_(REAL(lseek)(file, 0, SEEK_END)) {}

  [[nodiscard]] off_t size() const { return size_; }

  ssize_t read(char* to, off_t length, off_t offset) {
    const off_t end = std::min(offset + length, size_);
    for (off_t at = offset; at < end;) {
      const off_t part = std::min(end - at, kPageSize - at % kPageSize);
      to = std::copy_n(&page_at(at).bytes[at % kPageSize], part, to);
      at += part;
    }
    return std::max<off_t>(end - offset, 0);
  }

  // A page has one dirty range. With no lock on the file, that is all of it.
  void write(const char* from, off_t length, off_t offset) {
    size_ = std::max(size_, offset + length);
    for (off_t at = offset; at < offset + length;) {
      Page& page = page_at(at);
      const off_t end = std::min(offset + length, page.start + kPageSize);
      if (end < page.dirty_start || page.dirty_end < at) write_back(page);
      std::copy_n(from + (at - offset), end - at, &page.bytes[at % kPageSize]);
      page.dirty_start = locks.empty() ? page.start : std::min(page.dirty_start, at);
      page.dirty_end =
          locks.empty() ? std::min(page.start + kPageSize, size_) : std::max(page.dirty_end, end);
      at = end;
    }
  }

  void write_back() {
    for (auto& [start, page] : pages_) write_back(page);
  }

  void forget() {
    write_back();
    pages_.clear();
    size_ = REAL(lseek)(file_, 0, SEEK_END);
  }

  bool caches = stand_in() != "fuse";
  std::set<off_t> locks;  // their starts

 private:
  struct Page {
    off_t start = 0;
    off_t dirty_start = INT64_MAX;
    off_t dirty_end = 0;
    std::array<char, kPageSize> bytes{};
  };

  Page& page_at(off_t offset) {
    const off_t start = offset - offset % kPageSize;
    const auto [place, is_new] = pages_.try_emplace(start, Page{start});
    if (is_new) CHECK(REAL(pread)(file_, place->second.bytes.data(), kPageSize, start) >= 0);
    return place->second;
  }

  void write_back(Page& page) const {
    if (page.dirty_end == 0) return;
    const off_t length = page.dirty_end - page.dirty_start;
    CHECK_EQ(
        REAL(pwrite)(file_, &page.bytes[page.dirty_start % kPageSize], length, page.dirty_start),
        length);
    page.dirty_start = INT64_MAX;
    page.dirty_end = 0;
  }

  int file_;
  off_t size_;
  std::map<off_t, Page> pages_;
};

// Never destroyed, as files are closed at exit too.
struct Mount {
  std::mutex mutex;
  std::map<int, Client> clients;
  std::string missing;
};
Mount& mount() {
  static auto* const only = new Mount;
  return *only;
}

// Says whether the descriptor is the stand-in's, and so whether it ran the action.
template <class Action>
bool with_client(int file, const Action& action) {
  if (stand_in().empty()) return false;
  const std::lock_guard lock(mount().mutex);
  const auto found = mount().clients.find(file);
  if (found != mount().clients.end()) action(found->second);
  return found != mount().clients.end();
}

template <class Action>
bool with_cache(int file, const Action& action) {
  bool caches = false;
  with_client(file, [&](Client& client) {
    caches = client.caches;
    if (caches) action(client);
  });
  return caches;
}

int refuse(int error) {
  errno = error;
  return -1;
}

int lock_on_mount(int file, int command, struct flock& lock) {
  if (stand_in() == "nfs-no-lockd") return refuse(ENOLCK);
  const bool is_test = command == F_OFD_GETLK;
  if (!is_test) with_cache(file, [](Client& client) { client.write_back(); });
  if (stand_in() == "nfs") {
    if (REAL(fcntl)(file, command, &lock) != 0) return -1;
  } else if (is_test) {
    lock.l_type = F_UNLCK;
  }
  if (is_test) return 0;
  with_cache(file, [&](Client& client) {
    if (lock.l_type == F_UNLCK) {
      client.locks.erase(client.locks.lower_bound(lock.l_start),
                         client.locks.lower_bound(lock.l_start + lock.l_len));
    } else {
      client.locks.insert(lock.l_start);
      client.forget();
    }
  });
  return 0;
}

}  // namespace

void remember_as_missing(const std::string& path) {
  const std::lock_guard lock(mount().mutex);
  mount().missing = path;
}

}  // namespace test

using namespace test;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp)
#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  if (!stand_in().empty() && (flags & O_CREAT) == 0) {
    const std::lock_guard lock(mount().mutex);
    if (mount().missing == path) return refuse(ENOENT);
  }
  return REAL(open)(path, flags, mode);
}

int statx(int directory, const char* path, int flags, unsigned mask,
          struct statx* status) noexcept {
  if ((flags & AT_STATX_FORCE_SYNC) != 0) {
    const std::lock_guard lock(mount().mutex);
    std::string& missing = mount().missing;
    if (missing.substr(0, missing.rfind('/') + 1) == path) missing.clear();
  }
  return REAL(statx)(directory, path, flags, mask, status);
}

// The library asks this of each file that it opens.
int fstatfs(int file, struct statfs* facts) noexcept {
  const int result = REAL(fstatfs)(file, facts);
  if (stand_in().empty()) return result;
  facts->f_type = stand_in() == "fuse" ? FUSE_SUPER_MAGIC : NFS_SUPER_MAGIC;
  const std::lock_guard lock(mount().mutex);
  mount().clients.try_emplace(file, file);
  return result;
}

int close(int file) {
  with_client(file, [&](Client& client) {
    client.write_back();
    mount().clients.erase(file);
  });
  return REAL(close)(file);
}

ssize_t pread(int file, void* to, std::size_t length, off_t offset) {
  ++file_reads;
  ssize_t got = 0;
  const auto read = [&](Client& client) {
    got = client.read(static_cast<char*>(to), static_cast<off_t>(length), offset);
  };
  return with_cache(file, read) ? got : REAL(pread)(file, to, length, offset);
}

ssize_t pwrite(int file, const void* from, std::size_t length, off_t offset) {
  const auto all = static_cast<off_t>(length);
  const auto write = [&](Client& client) {
    client.write(static_cast<const char*>(from), all, offset);
  };
  return with_cache(file, write) ? all : REAL(pwrite)(file, from, length, offset);
}

off_t lseek(int file, off_t offset, int whence) noexcept {
  off_t end = 0;
  return with_cache(file, [&](Client& client) { end = client.size(); })
             ? end
             : REAL(lseek)(file, offset, whence);
}

int ftruncate(int file, off_t length) noexcept {
  with_cache(file, [](Client& client) { client.write_back(); });
  const int result = REAL(ftruncate)(file, length);
  with_cache(file, [](Client& client) { client.forget(); });
  return result;
}

int fdatasync(int file) {
  ++data_syncs;
  if (sync_error != 0) return refuse(sync_error);
  return with_client(file, [](Client& client) { client.write_back(); }) ? 0 : REAL(fdatasync)(file);
}

int fsync(int file) {
  struct stat status {};
  if (fstat(file, &status) == 0 && S_ISDIR(status.st_mode)) ++directory_syncs;
  return REAL(fsync)(file);
}

int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  if (!with_client(file, [](Client& /*client*/) {})) return REAL(fcntl)(file, command, argument);
  if (command != F_SETFL)
    return lock_on_mount(file, command, *static_cast<struct flock*>(argument));
  with_cache(file, [&](Client& client) {
    client.write_back();
    client.caches = (reinterpret_cast<std::uintptr_t>(argument) & O_DIRECT) == 0;
  });
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp)
