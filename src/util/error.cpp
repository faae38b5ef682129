#include "util/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <system_error>

#include "util/controls.hpp"
#include "util/lasting.hpp"

namespace tern {
namespace {

// A recorded code is its class plus a serial number, and stays below MPI_ERR_LASTCODE.
constexpr int kClassBits = 7;
constexpr int kKept = 128;
// A multiple of kKept, so that serials take the places in turn across their wrap too.
constexpr int kLastSerial = (MPI_ERR_LASTCODE >> kClassBits) / kKept * kKept;

struct Recorded {
  int code = 0;
  std::string message;
};

std::mutex recent_mutex;
int last_serial = 0;

Recorded& place_of(int code) noexcept {
  return lasting<std::array<Recorded, kKept>>()[static_cast<unsigned>(code >> kClassBits) % kKept];
}

bool is_recorded(int code) { return code >= (1 << kClassBits) && code < MPI_ERR_LASTCODE; }

}  // namespace

void detail::fail(int code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

void detail::warn(fmt::string_view format, fmt::format_args arguments) {
  try {
    std::fprintf(stderr, "tern: %s\n", without_controls(fmt::vformat(format, arguments)).c_str());
  } catch (const std::bad_alloc&) {
    std::array<char, 400> start{};
    fmt::vformat_to_n(start.data(), start.size() - 1, format, arguments);
    std::replace_if(
        start.begin(), start.end(),
        [](char letter) { return letter != 0 && (letter < 32 || letter > 126); }, '?');
    std::fprintf(stderr, "tern: %s\n", start.data());
  }
}

void fail_system(std::string_view action, int code) {
  const int cause = errno;
  if (cause == ENOMEM && code == MPI_ERR_OTHER) code = MPI_ERR_NO_MEM;
  fail(code, "cannot {}: {}{}", action, std::generic_category().message(cause),
       cause == EMFILE ? " (raise the limit with 'ulimit -n')" : "");
}

int record_error(int error_class, std::string message) {
  message = without_controls(message);  // programs print it
  const std::lock_guard lock(recent_mutex);
  // A lost peer fails many requests at once, and the first must not forget why.
  const int latest = last_serial << kClassBits | error_class;
  if (place_of(latest).code == latest && place_of(latest).message == message) return latest;
  last_serial = last_serial % kLastSerial + 1;
  const int code = last_serial << kClassBits | error_class;
  place_of(code) = {code, std::move(message)};
  return code;
}

int record_failure(const std::exception& failure) noexcept try {
  if (const auto* error = dynamic_cast<const Error*>(&failure)) {
    return record_error(recorded_class(error->code()), error->what());
  }
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return MPI_ERR_NO_MEM;
  return record_error(MPI_ERR_OTHER, failure.what());
} catch (const std::bad_alloc&) {
  return MPI_ERR_NO_MEM;
}

std::string recorded_message(int code) {
  const std::lock_guard lock(recent_mutex);
  return is_recorded(code) && place_of(code).code == code ? place_of(code).message : std::string();
}

int recorded_class(int code) noexcept {
  return is_recorded(code) ? code & ((1 << kClassBits) - 1) : code;
}

void fail_recorded(int code) { throw Error(recorded_class(code), recorded_message(code)); }

}  // namespace tern
