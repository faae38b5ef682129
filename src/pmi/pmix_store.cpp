// PMIx has no stable wire protocol, so its library is loaded on demand. Only functions that every
// release from 3 on exports are used: the helpers are macros in some and functions in others.

#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>

#include "pmi/own_process.hpp"
#include "pmi/store.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"
#include "util/shared_library.hpp"

#if __has_include(<pmix.h>)
#include <pmix.h>

namespace tern::pmi {
namespace {

pmix_info_t flag(std::string_view key) {
  pmix_info_t info{};
  key.copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = PMIX_BOOL;
  info.value.data.flag = true;
  return info;
}

std::string prefixed(std::string_view key) { return fmt::format("tern.{}", key); }

// The launcher's variables give its server's address, as in "...;tcp4://127.0.0.1:40000".
bool leads_to_server(int socket) {
  sockaddr_storage peer{};
  auto* const address = reinterpret_cast<sockaddr*>(&peer);
  socklen_t length = sizeof peer;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getpeername(socket, address, &length) != 0 || peer.ss_family == AF_UNIX ||
      getnameinfo(address, length, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return false;
  }
  return std::ranges::any_of(current_environment(), [&](std::string_view entry) {
    return entry.starts_with("PMIX_SERVER_URI") && entry.find(host.data()) != entry.npos &&
           entry.ends_with(fmt::format(":{}", port.data()));
  });
}

// libpmix does not say which it is. -1 if there is none.
int find_server_socket() {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
    const auto number =
        static_cast<int>(parse_integer(entry.path().filename().native()).value_or(-1));
    if (leads_to_server(number)) return number;
  }
  return -1;
}

class PmixStore final : public Store {
 public:
  void describe(JobFacts& facts) override {
    check(TERN_FUNCTION_IN(pmix_, PMIx_Init)(&self_, nullptr, 0), "reach the launcher");
    // A child's copy would hide this rank's death from the launcher.
    socket_ = find_server_socket();
    fcntl(socket_, F_SETFD, FD_CLOEXEC);
    Descriptor::owned.insert(socket_);
    const std::optional<int> size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    if (!size) fail(MPI_ERR_OTHER, "the PMIx launcher does not give the job's size");
    facts.rank = static_cast<int>(self_.rank);
    facts.size = *size;
    facts.appnum = number(self_.rank, PMIX_APPNUM).value_or(-1);
    facts.universe_size = number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE).value_or(-1);
    facts.ptracer = getppid();
  }

  void put(std::string_view key, std::string_view value) override {
    // The terminating zero goes too, since some releases drop an empty value.
    std::string bytes(value);
    pmix_value_t boxed{};
    boxed.type = PMIX_BYTE_OBJECT;
    boxed.data.bo = {bytes.data(), bytes.size() + 1};
    pmix_key_t name{};
    prefixed(key).copy(name, PMIX_MAX_KEYLEN);
    check(TERN_FUNCTION_IN(pmix_, PMIx_Put)(PMIX_GLOBAL, name, &boxed), "publish a value");
  }

  void fence() override {
    check(TERN_FUNCTION_IN(pmix_, PMIx_Commit)(), "publish a value");
    const pmix_info_t collect = flag(PMIX_COLLECT_DATA);
    check(TERN_FUNCTION_IN(pmix_, PMIx_Fence)(nullptr, 0, &collect, 1), "wait for the other ranks");
  }

  std::string get(int rank, std::string_view key) override {
    const Value value = find(rank, prefixed(key), nullptr);
    if (!value || value->type != PMIX_BYTE_OBJECT || value->data.bo.size == 0) {
      fail(MPI_ERR_OTHER, "the PMIx launcher does not have rank {}'s {}", rank, key);
    }
    const std::unique_ptr<char, decltype(&std::free)> bytes(value->data.bo.bytes, std::free);
    return {bytes.get(), value->data.bo.size - 1};
  }

  void leave() override {
    Descriptor::owned.erase(socket_);
    check(TERN_FUNCTION_IN(pmix_, PMIx_Finalize)(nullptr, 0), "finalize");
  }

  void abort(int status, const std::string& reason) override {
    TERN_FUNCTION_IN(pmix_, PMIx_Abort)(status, reason.c_str(), nullptr, 0);
  }

 private:
  using Value = std::unique_ptr<pmix_value_t, decltype(&std::free)>;

  void check(pmix_status_t status, std::string_view action) const {
    if (status == PMIX_SUCCESS) return;
    fail(MPI_ERR_OTHER, "PMIx cannot {} ({}), so this rank cannot take part in its job", action,
         TERN_FUNCTION_IN(pmix_, PMIx_Error_string)(status));
  }

  Value find(pmix_rank_t rank, const std::string& key, const pmix_info_t* manner) const {
    pmix_proc_t process = self_;
    process.rank = rank;
    pmix_key_t name{};
    key.copy(name, PMIX_MAX_KEYLEN);
    pmix_value_t* value = nullptr;
    const pmix_status_t status =
        TERN_FUNCTION_IN(pmix_, PMIx_Get)(&process, name, manner, manner != nullptr, &value);
    return {status == PMIX_SUCCESS ? value : nullptr, std::free};
  }

  [[nodiscard]] std::optional<int> number(pmix_rank_t rank, const char* key) const {
    const pmix_info_t without_waiting = flag(PMIX_IMMEDIATE);
    const Value value = find(rank, key, &without_waiting);
    if (!value || (value->type != PMIX_UINT32 && value->type != PMIX_INT)) return std::nullopt;
    return static_cast<int>(value->data.uint32);
  }

  // Its plug-ins look for its symbols in the global scope.
  SharedLibrary pmix_{"libpmix.so.2", "libpmix2", RTLD_GLOBAL};
  pmix_proc_t self_{};
  int socket_ = -1;  // libpmix's, which closes it
};

}  // namespace

std::unique_ptr<Store> open_pmix_store() { return std::make_unique<PmixStore>(); }

}  // namespace tern::pmi

#else

std::unique_ptr<tern::pmi::Store> tern::pmi::open_pmix_store() {
  fail(MPI_ERR_OTHER,
       "a PMIx launcher started this process, but Tern was built without PMIx's headers; rebuild "
       "it with them (Debian: libpmix-dev), or use Tern's mpiexec");
}

#endif
