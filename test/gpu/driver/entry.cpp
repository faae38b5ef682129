// What every call goes through, and the controls that tests have.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "gpu/driver/driver.hpp"
#include "gpu/standin.hpp"

namespace cuda {

namespace {

constexpr off_t kFileSize = off_t{1} << 40;  // sparse, and no part is used twice

Tally& tally_of(const char* function) {
  auto& tallies = driver().tallies;
  const auto found = tallies.find(function);
  return found != tallies.end() ? found->second : tallies[function];
}

long calls(const char* function) {
  const std::lock_guard guard(driver().lock);
  return tally_of(function).calls;
}

long open_mappings() {
  const std::lock_guard guard(driver().lock);
  return std::count_if(driver().allocations.begin(), driver().allocations.end(),
                       [](const auto& each) { return each.second->kind == Kind::kImported; });
}

void fail(const char* function, long nth, int code) {
  const std::lock_guard guard(driver().lock);
  Tally& tally = tally_of(function);
  tally.failing_call = tally.calls + nth;
  tally.failure = static_cast<Result>(code);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const standin::Controls standin_controls{
    calls, open_mappings, fail};

// Never destroyed: the worker and exit handlers outlast static objects.
Driver& driver() {
  static auto* const instance = new Driver;
  return *instance;
}

void fault(const char* what) {
  std::fprintf(stderr, "stand-in driver: fault: %s\n", what);
  std::abort();
}

Result enter(const char* function, const std::function<void()>& body, bool needs_init) {
  const std::lock_guard guard(driver().lock);
  Tally& tally = tally_of(function);
  if (++tally.calls == tally.failing_call) return tally.failure;
  if (needs_init && driver().file < 0) return kNotInitialized;
  try {
    body();
    return kSuccess;
  } catch (const Refusal& refusal) {
    if (std::exchange(tally.last_broken_rule, refusal.rule) != refusal.rule) {
      std::fprintf(stderr, "stand-in driver: %s gives %d: %s\n", function, refusal.code,
                   refusal.rule);
    }
    return refusal.code;
  }
}

Result cuInit(unsigned flags) {
  const auto start = [&] {
    require(flags == 0, kInvalidValue, "the flags must be 0");
    if (driver().file >= 0) return;
    driver().file = memfd_create("stand-in device", MFD_CLOEXEC);
    if (ftruncate(driver().file, kFileSize) != 0) fault("cannot make the memory file");
    std::thread(run_worker).detach();
  };
  return enter(__func__, start, false);
}

Result cuGetErrorString(Result code, const char** text) {
  const auto describe = [&] {
    static auto& texts = *new std::map<Result, std::string>;
    *text = texts.try_emplace(code, "stand-in error " + std::to_string(code)).first->second.c_str();
  };
  return enter(__func__, describe, false);
}

}  // namespace cuda
