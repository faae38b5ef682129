#include "pmi/message.hpp"

#include <algorithm>
#include <utility>

#include "util/error.hpp"
#include "util/parse.hpp"

namespace tern::pmi {
namespace {

constexpr std::size_t kQuotedLength = 60;

constexpr std::string_view kDigits = "0123456789abcdef";

int digit_at(std::string_view digits, std::size_t at) {
  const char digit = at < digits.size() ? digits[at] : '\0';
  if (digit >= '0' && digit <= '9') return digit - '0';
  if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
  fail(MPI_ERR_OTHER, "a PMI value is wrongly encoded");
}

char byte_at(std::string_view digits, std::size_t at) {
  return static_cast<char>(digit_at(digits, at) << 4 | digit_at(digits, at + 1));
}

char* write_hex(char* out, unsigned char byte) {
  *out++ = kDigits[byte >> 4];
  *out++ = kDigits[byte & 15];
  return out;
}

// All of a job's input and output passes through these two, so they write through a pointer.
void append_escaped(std::string& line, std::string_view text) {
  const std::size_t start = line.size();
  line.resize(start + 3 * text.size());
  char* out = &line[start];
  for (const char byte : text) {
    if (byte == '%' || byte == ' ' || byte == '\n') {
      *out = '%';
      out = write_hex(out + 1, byte);
    } else {
      *out++ = byte;
    }
  }
  line.resize(out - line.data());
}

std::string unescaped(std::string_view value) {
  std::string text(value.size(), '\0');
  char* out = text.data();
  for (std::size_t at = 0; at < value.size(); ++at) {
    const bool escaped = value[at] == '%';
    *out++ = escaped ? byte_at(value, at + 1) : value[at];
    if (escaped) at += 2;
  }
  text.resize(out - text.data());
  return text;
}

// Moves `rest` past the next field with that key.
std::optional<std::string_view> next_value(std::string_view& rest, std::string_view key) {
  while (!rest.empty()) {
    const std::string_view field = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    if (field.size() > key.size() && field.starts_with(key) && field[key.size()] == '=') {
      return field.substr(key.size() + 1);
    }
  }
  return std::nullopt;
}

}  // namespace

Message::Message(std::string_view command) : line_("cmd=") { line_ += command; }

Message Message::parse(std::string_view line) {
  Message message;
  message.line_ = line;
  if (message.command().empty()) fail(MPI_ERR_OTHER, "a PMI line has an empty command");
  return message;
}

Message& Message::add_raw(std::string_view key, std::string_view value) {
  line_.append(" ").append(key).append("=").append(value);
  return *this;
}

Message& Message::add(std::string_view key, std::string_view text) {
  add_raw(key, "");
  append_escaped(line_, text);
  return *this;
}

Message& Message::add(std::string_view key, std::int64_t number) {
  return add_raw(key, std::to_string(number));
}

Message& Message::add_each(std::string_view key, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) add(key, text);
  return *this;
}

std::optional<std::string_view> Message::find(std::string_view key) const {
  std::string_view rest = line_;
  return next_value(rest, key);
}

std::string_view Message::raw(std::string_view key) const {
  const std::optional<std::string_view> value = find(key);
  if (!value) {
    fail(MPI_ERR_OTHER, "the PMI line '{}' has no '{}'", line_.substr(0, kQuotedLength), key);
  }
  return *value;
}

std::string Message::text(std::string_view key) const { return unescaped(raw(key)); }

int Message::number(std::string_view key) const {
  const std::optional<std::int64_t> value = parse_integer(raw(key));
  if (!value || !std::in_range<int>(*value)) {
    fail(MPI_ERR_OTHER, "'{}' is no number in the PMI command '{}'", key, command());
  }
  return static_cast<int>(*value);
}

std::vector<std::string> Message::texts(std::string_view key) const {
  std::vector<std::string> found;
  std::string_view rest = line_;
  while (const auto value = next_value(rest, key)) found.push_back(unescaped(*value));
  return found;
}

void LineBuffer::append(std::string_view bytes) {
  bytes_.erase(0, start_);
  searched_ -= std::exchange(start_, 0);
  bytes_.append(bytes);
}

std::optional<std::string_view> LineBuffer::next() {
  const std::size_t end = bytes_.find('\n', searched_);
  if (end == std::string::npos) {
    searched_ = bytes_.size();
    if (searched_ - start_ > kLongestLine) {
      fail(MPI_ERR_OTHER, "a PMI line is longer than {} MiB", kLongestLine >> 20);
    }
    return std::nullopt;
  }
  const std::string_view line = std::string_view(bytes_).substr(start_, end - start_);
  start_ = searched_ = end + 1;
  return line;
}

std::string to_hex(std::string_view bytes) {
  std::string digits(2 * bytes.size(), '\0');
  char* out = digits.data();
  for (const char byte : bytes) out = write_hex(out, byte);
  return digits;
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) bytes += byte_at(digits, at);
  return bytes;
}

}  // namespace tern::pmi
