// What the generated entry points need, beyond the checks that implementations share with them.
#pragma once

#include <climits>
#include <cstring>

#include "binding/call_locks.hpp"
#include "comm/group.hpp"
#include "comm/info.hpp"
#include "comm/session.hpp"
#include "datatype/op.hpp"
#include "mpi/arguments/checks.hpp"
#include "mpi/state.hpp"
#include "mpid/ch3/core/request.hpp"
#include "util/memory_reserve.hpp"

namespace tern::binding {

[[noreturn, gnu::cold, gnu::noinline]] void not_ready();

inline void check_ready() {
  if (!mpi::library_ready) not_ready();
}

// Calls give out predefined groups and error handlers like any other, so those may be freed.
template <class T>
void check_freeable(const T& object, const char* argument) {
  constexpr int kNull = T::kNullHandle;
  if (object.is_predefined() && kNull != MPI_GROUP_NULL && kNull != MPI_ERRHANDLER_NULL) {
    mpi::detail::not_freeable(kNull, argument);
  }
}

// Stores its value even if the call fails: a test that finds a failed request has completed it.
class FlagOutput {
 public:
  explicit FlagOutput(int& flag) noexcept : flag_(flag) {}
  FlagOutput(const FlagOutput&) = delete;
  FlagOutput& operator=(const FlagOutput&) = delete;
  ~FlagOutput() { flag_ = value ? 1 : 0; }

  bool value = false;

 private:
  int& flag_;
};

inline int int_or_undefined(Count value) noexcept {
  return value > INT_MAX ? MPI_UNDEFINED : static_cast<int>(value);
}

int int_or_fail(Count value, const char* argument);

// The kind of argument that chooses a call's error handler.
enum class Via : std::uint8_t { comm, session, win, file, errhandler };

// Gives the error to its handler, and returns the call's error code. The handle may be invalid.
[[gnu::cold, gnu::noinline]] int report(const char* call, const std::exception& error, Via via,
                                        int handle);

}  // namespace tern::binding
