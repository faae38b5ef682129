// What the kernel says of this process's use of memory.
#pragma once

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>
#include <string_view>

#include "harness/cases.hpp"

namespace test {

constexpr long kMebi = 1L << 20;

inline long mappings() {
  std::FILE* const maps = std::fopen("/proc/self/maps", "r");
  long lines = 0;
  for (int letter = 0; letter != EOF; letter = std::getc(maps)) lines += letter == '\n' ? 1 : 0;
  std::fclose(maps);
  return lines;
}

template <class Visit>
void for_each_descriptor(const Visit& visit) {
  DIR* const folder = opendir("/proc/self/fd");
  while (const dirent* entry = readdir(folder))
    visit(std::string("/proc/self/fd/") + entry->d_name);
  closedir(folder);
}

inline long descriptors() {
  long count = 0;
  for_each_descriptor([&](const std::string& /*path*/) { ++count; });
  return count;
}

// The memory behind the job's memfd on this host, while all ranks stand still. Collective.
inline long shared_bytes() {
  // Enough to open the world's collective segment, whose memory would come between two readings.
  for (int call = 0; call < 6; ++call) OK(MPI_Barrier(MPI_COMM_WORLD));
  long bytes = -1;
  for_each_descriptor([&](const std::string& path) {
    std::array<char, 64> target{};
    struct stat facts {};
    if (readlink(path.c_str(), target.data(), target.size() - 1) > 0 &&
        std::string_view(target.data()) == "/memfd:tern (deleted)" &&
        stat(path.c_str(), &facts) == 0) {
      bytes = facts.st_blocks * 512;
    }
  });
  CHECK(bytes >= 0);
  OK(MPI_Barrier(MPI_COMM_WORLD));
  return bytes;
}

// A figure of a file in /proc/self, whose line is read by a format such as "RssShmem: %ld".
inline long bytes_listed(const char* path, const char* format) {
  std::FILE* const file = std::fopen(path, "r");
  std::array<char, 256> line{};
  long kibibytes = 0;
  while (std::fgets(line.data(), line.size(), file) != nullptr) {
    std::sscanf(line.data(), format, &kibibytes);
  }
  std::fclose(file);
  return kibibytes << 10;
}

// The shared memory that this process has touched.
inline long touched_bytes() { return bytes_listed("/proc/self/status", "RssShmem: %ld"); }

// An info object with one hint.
class Hint {
 public:
  Hint(const char* key, const std::string& value) {
    OK(MPI_Info_create(&info_));
    OK(MPI_Info_set(info_, key, value.c_str()));
  }
  Hint(const Hint&) = delete;
  Hint& operator=(const Hint&) = delete;
  ~Hint() { MPI_Info_free(&info_); }
  operator MPI_Info() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

}  // namespace test
