// PMIx has no stable wire protocol, so its library is loaded on demand. Only functions that every
// release from 3 on exports are used: the helpers are macros in some and functions in others.

#include <cstdlib>
#include <cstring>
#include <optional>

#include "pmi/store.hpp"
#include "util/error.hpp"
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

class PmixStore final : public Store {
 public:
  void describe(JobFacts& facts) override {
    check(TERN_FUNCTION_IN(pmix_, PMIx_Init)(&self_, nullptr, 0), "reach the launcher");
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

  void leave() override { check(TERN_FUNCTION_IN(pmix_, PMIx_Finalize)(nullptr, 0), "finalize"); }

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
