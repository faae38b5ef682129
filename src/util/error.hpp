// The one error type. Cold code throws it and the entry point catches it; progress code records
// an error code in the request instead.
#pragma once

#include <fmt/core.h>
#include <tern/mpi_defs.h>

#include <exception>
#include <string>
#include <string_view>

namespace tern {

class Error : public std::exception {
 public:
  // `code` is an error class, a code from record_error, or a user's code.
  Error(int code, std::string message) : code_(code), message_(std::move(message)) {}
  [[nodiscard]] int code() const noexcept { return code_; }
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

 private:
  int code_;
  std::string message_;
};

namespace detail {
[[noreturn, gnu::cold, gnu::noinline]] void fail(int code, fmt::string_view format,
                                                 fmt::format_args arguments);
[[gnu::cold, gnu::noinline]] void warn(fmt::string_view format, fmt::format_args arguments);
}  // namespace detail

// The message names the cause and the remedy; the entry point adds the name of the call.
template <class... Arguments>
[[noreturn]] void fail(int code, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  detail::fail(code, format, fmt::make_format_args(arguments...));
}

// Throws "cannot <action>: <errno's text>".
[[noreturn, gnu::cold, gnu::noinline]] void fail_system(std::string_view action,
                                                        int code = MPI_ERR_OTHER);

// Writes one line to standard error.
template <class... Arguments>
void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  detail::warn(format, fmt::make_format_args(arguments...));
}

// Gives an error code of that class which carries the message. Only recent messages are kept.
int record_error(int error_class, std::string message);
// A code that carries what was thrown.
int record_failure(const std::exception& failure) noexcept;
// The same for what that work throws, or MPI_SUCCESS.
template <class Work>
int error_of(Work work) noexcept try {
  work();
  return MPI_SUCCESS;
} catch (const std::exception& failure) {
  return record_failure(failure);
}
// The message of a recorded code; empty for any other code, or once it has been forgotten.
std::string recorded_message(int code);
// The class of a recorded code; any other code is returned as it is.
int recorded_class(int code) noexcept;
// Throws the error that a request recorded.
[[noreturn, gnu::cold, gnu::noinline]] void fail_recorded(int code);

}  // namespace tern
