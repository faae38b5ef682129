#include "mpi/errors/codes.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <map>

#include "api/errors.hpp"
#include "util/lasting.hpp"

namespace tern::mpi {
namespace {

struct StandardClass {
  int number;
  const char* name;
  const char* meaning;
};

constexpr std::array kStandardClasses{
#define TERN_ERROR_CLASS(constant, meaning) StandardClass{constant, #constant, meaning},
#include "mpi/errors/classes.def"
#undef TERN_ERROR_CLASS
};

const StandardClass* standard_class(int number) noexcept {
  const auto* found = std::find_if(kStandardClasses.begin(), kStandardClasses.end(),
                                   [number](const auto& entry) { return entry.number == number; });
  return found == kStandardClasses.end() ? nullptr : found;
}

// A class is a code whose class is itself.
struct UserCode {
  int error_class = 0;
  int member_count = 0;  // of a class: the codes added to it
  std::optional<std::string> text;
};

std::map<int, UserCode>& user_codes() noexcept { return lasting<std::map<int, UserCode>>(); }

UserCode* find_user_code(int code) {
  const auto found = user_codes().find(code);
  return found == user_codes().end() ? nullptr : &found->second;
}

UserCode& user_code(int code, const char* argument) {
  UserCode* found = find_user_code(code);
  if (found == nullptr) {
    fail(MPI_ERR_ARG, "{} is {}, which the program has not added, or has removed", argument, code);
  }
  return *found;
}

int next_number() {
  const int last = user_codes().empty() ? MPI_ERR_LASTCODE : user_codes().rbegin()->first;
  if (last == INT_MAX) fail(MPI_ERR_OTHER, "out of error codes; remove the latest ones");
  return last + 1;
}

void require_no_text(const UserCode& entry, const char* argument) {
  if (entry.text) fail(MPI_ERR_ARG, "{} still has a string; remove that first", argument);
}

int checked_class_of(int errorcode) {
  const std::optional<int> found = class_of(errorcode);
  if (!found) fail(MPI_ERR_ARG, "errorcode is {}, which is not an error code", errorcode);
  return *found;
}

}  // namespace

int& last_used_code() noexcept {
  static int last = MPI_ERR_LASTCODE;
  return last;
}

bool is_standard_class(int code) noexcept { return standard_class(code) != nullptr; }

std::optional<int> class_of(int code) {
  if (const UserCode* entry = find_user_code(code)) return entry->error_class;
  if (code == MPI_ERR_LASTCODE) return code;
  const int error_class = recorded_class(code);
  // Nothing is recorded as a success.
  if (!is_standard_class(error_class) || (error_class == MPI_SUCCESS && code != MPI_SUCCESS)) {
    return std::nullopt;
  }
  return error_class;
}

std::string describe_error(int code) {
  if (const UserCode* entry = find_user_code(code)) return entry->text.value_or("");
  const StandardClass* standard = standard_class(class_of(code).value_or(-1));
  if (standard == nullptr) return fmt::format("error code {}", code);
  const std::string message = recorded_message(code);
  return with_class_name(message.empty() ? standard->meaning : std::string_view(message),
                         standard->number);
}

std::string with_class_name(std::string_view message, int error_class) {
  const StandardClass* standard = standard_class(error_class);
  if (standard == nullptr) return fmt::format("{} (error code {})", message, error_class);
  const std::string_view name = standard->name;
  std::string text;
  text.reserve(message.size() + name.size() + 3);
  text.append(message).append(" (").append(name).push_back(')');
  return text;
}

void error_class(int errorcode, int& errorclass) { errorclass = checked_class_of(errorcode); }

void error_string(int errorcode, std::string& string) {
  checked_class_of(errorcode);
  string = describe_error(errorcode);
}

void add_error_class(int& errorclass) {
  errorclass = next_number();
  user_codes()[errorclass].error_class = errorclass;
  last_used_code() = errorclass;
}

void add_error_code(int errorclass, int& errorcode) {
  if (errorclass == MPI_SUCCESS || class_of(errorclass) != errorclass) {
    fail(MPI_ERR_ARG, "errorclass is {}, which is not a class of errors", errorclass);
  }
  errorcode = next_number();
  user_codes()[errorcode].error_class = errorclass;
  if (UserCode* parent = find_user_code(errorclass)) ++parent->member_count;
}

void add_error_string(int errorcode, std::string_view string) {
  UserCode& entry = user_code(errorcode, "errorcode");
  if (string.size() > MPI_MAX_ERROR_STRING) {
    fail(MPI_ERR_ARG, "string has {} characters, but MPI_MAX_ERROR_STRING is {}", string.size(),
         MPI_MAX_ERROR_STRING);
  }
  entry.text = string;
}

void remove_error_class(int errorclass) {
  const UserCode& entry = user_code(errorclass, "errorclass");
  if (entry.error_class != errorclass) {
    fail(MPI_ERR_ARG, "errorclass is a code; use MPI_Remove_error_code");
  }
  if (entry.member_count > 0) fail(MPI_ERR_ARG, "errorclass still has codes; remove them first");
  require_no_text(entry, "errorclass");
  auto& codes = user_codes();
  const auto above = codes.erase(codes.find(errorclass));
  if (errorclass != last_used_code()) return;
  const auto last = std::find_if(std::make_reverse_iterator(above), codes.rend(),
                                 [](auto& code) { return code.first == code.second.error_class; });
  last_used_code() = last == codes.rend() ? MPI_ERR_LASTCODE : last->first;
}

void remove_error_code(int errorcode) {
  const UserCode& entry = user_code(errorcode, "errorcode");
  if (entry.error_class == errorcode) {
    fail(MPI_ERR_ARG, "errorcode is a class; use MPI_Remove_error_class");
  }
  require_no_text(entry, "errorcode");
  if (UserCode* parent = find_user_code(entry.error_class)) --parent->member_count;
  user_codes().erase(errorcode);
}

void remove_error_string(int errorcode) {
  UserCode& entry = user_code(errorcode, "errorcode");
  if (!entry.text) fail(MPI_ERR_ARG, "errorcode has no string");
  entry.text.reset();
}

}  // namespace tern::mpi
