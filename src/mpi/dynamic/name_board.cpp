#include "mpi/dynamic/name_board.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <string_view>

#include "mpid/nemesis/unix_name.hpp"
#include "util/bytes.hpp"
#include "util/error.hpp"
#include "util/secret.hpp"

namespace tern::mpi {
namespace {

constexpr const char* kMemoryName = "tern-names";

// A signpost's name ends with this and "PID/fd/NUMBER".
std::string signpost_mark() { return fmt::format("names-of-{}/", geteuid()); }

Descriptor put_up_signpost(const Descriptor& memory) {
  // The random part means that nobody can take the name first.
  const nemesis::UnixName name(fmt::format("{}{}/fd", signpost_mark(), getpid()).c_str(),
                               make_random<std::uint64_t>(), memory.get());
  Descriptor signpost(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!signpost || bind(signpost.get(), name.address(), name.length()) != 0) {
    fail_system("advertise the published names");
  }
  return signpost;
}

void lock(const Descriptor& memory, int operation) {
  while (flock(memory.get(), operation) != 0) {
    if (errno != EINTR) fail_system("lock a table of published names");
  }
}

// Anyone can put up a signpost, so this opens nothing but a table of this user's.
std::string read_table(const std::string& path) {
  std::array<char, 64> target{};
  struct stat facts {};
  if (readlink(path.c_str(), target.data(), target.size() - 1) < 0 ||
      target.data() != fmt::format("/memfd:{} (deleted)", kMemoryName)) {
    return {};
  }
  const Descriptor memory(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!memory && errno == EMFILE) fail_system("read the published names");
  if (!memory || fstat(memory.get(), &facts) != 0 || facts.st_uid != geteuid()) return {};
  lock(memory, LOCK_SH);
  std::string table(lseek(memory.get(), 0, SEEK_END), '\0');
  if (pread(memory.get(), table.data(), table.size(), 0) != std::ssize(table)) return {};
  return table;
}

std::optional<std::string> find_in_other_processes(const std::string& service) {
  const std::string mark = signpost_mark();
  const std::string own = fmt::format("{}{}/", mark, getpid());
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t place = line.find(mark);
    if (place == std::string::npos || line.compare(place, own.size(), own) == 0) continue;
    const std::string table = read_table("/proc/" + line.substr(place + mark.size()));
    for (ByteReader reader(table); !reader.finished();) {
      const std::string_view name = reader.get_text();
      const std::string_view port = reader.get_text();
      if (name == service) return std::string(port);
    }
  }
  return std::nullopt;
}

}  // namespace

// Looking a second time, after posting, means that of two who race both may lose, but not win.
bool NameBoard::post(const std::string& service, const std::string& port) {
  if (find(service)) return false;
  own_[service] = port;
  try {
    write_out();
    if (!find_in_other_processes(service)) return true;
  } catch (const Error&) {
    withdraw(service);
    throw;
  }
  withdraw(service);
  return false;
}

void NameBoard::withdraw(const std::string& service) {
  own_.erase(service);
  if (own_.empty()) {
    signpost_ = {};
    memory_ = {};
  } else {
    write_out();
  }
}

std::optional<std::string> NameBoard::find(const std::string& service) const {
  const auto found = own_.find(service);
  return found != own_.end() ? found->second : find_in_other_processes(service);
}

void NameBoard::write_out() {
  if (!memory_) {
    Descriptor memory(memfd_create(kMemoryName, MFD_CLOEXEC));
    if (!memory) fail_system("make a table of published names");
    signpost_ = put_up_signpost(memory);
    memory_ = std::move(memory);
  }
  ByteWriter writer;
  for (const auto& [service, port] : own_) {
    writer.put_text(service);
    writer.put_text(port);
  }
  const std::string& table = writer.bytes();
  lock(memory_, LOCK_EX);
  const bool written = pwrite(memory_.get(), table.data(), table.size(), 0) == std::ssize(table) &&
                       ftruncate(memory_.get(), std::ssize(table)) == 0;
  lock(memory_, LOCK_UN);
  if (!written) fail_system("write the table of published names");
}

}  // namespace tern::mpi
