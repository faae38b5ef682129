#include "pmi/message.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "util/error.hpp"
#include "util/parse.hpp"

namespace tern::pmi {
namespace {

constexpr std::size_t kQuotedLength = 60;

void append_hex(std::string& text, unsigned char byte) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  text += kDigits[byte >> 4];
  text += kDigits[byte & 15];
}

char byte_at(std::string_view digits, std::size_t at) {
  const std::string_view pair = digits.substr(at, 2);
  unsigned char byte = 0;
  if (pair.size() != 2 || std::from_chars(pair.begin(), pair.end(), byte, 16).ptr != pair.end()) {
    fail(MPI_ERR_OTHER, "a PMI value is wrongly encoded");
  }
  return static_cast<char>(byte);
}

void append_escaped(std::string& line, std::string_view text) {
  const auto special = [](char c) { return c == '%' || static_cast<unsigned char>(c) <= ' '; };
  while (true) {
    const auto* found = std::find_if(text.begin(), text.end(), special);
    line.append(text.begin(), found);
    if (found == text.end()) return;
    line += '%';
    append_hex(line, *found);
    text = {found + 1, text.end()};
  }
}

std::string unescaped(std::string_view value) {
  std::string text;
  text.reserve(value.size());
  for (std::size_t mark = value.find('%'); mark != value.npos; mark = value.find('%')) {
    text.append(value.substr(0, mark));
    text += byte_at(value, mark + 1);
    value.remove_prefix(mark + 3);
  }
  return text.append(value);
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
  std::string digits;
  for (const char byte : bytes) append_hex(digits, byte);
  return digits;
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) bytes += byte_at(digits, at);
  return bytes;
}

}  // namespace tern::pmi
