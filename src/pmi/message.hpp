// One line of PMI-1: "cmd=name key=value key=value". Tern's own commands, between rank and proxy
// and between proxy and mpiexec, have the same form. Their values are any bytes, with %xx for
// those that would break a line; the values of standard commands are passed on raw.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tern::pmi {

class Message {
 public:
  explicit Message(std::string_view command);
  // `line` has no newline. Throws unless it has a command.
  static Message parse(std::string_view line);

  Message& add(std::string_view key, std::string_view text);
  Message& add(std::string_view key, std::int64_t number);
  Message& add_each(std::string_view key, const std::vector<std::string>& texts);
  Message& add_raw(std::string_view key, std::string_view value);

  [[nodiscard]] std::string_view command() const { return raw("cmd"); }
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;
  // These three throw if the field is missing or malformed.
  [[nodiscard]] std::string_view raw(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] int number(std::string_view key) const;
  // Every field with that key, in order.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;

  [[nodiscard]] const std::string& line() const noexcept { return line_; }

 private:
  Message() = default;

  std::string line_;
};

// Cuts a stream into lines, in linear time.
class LineBuffer {
 public:
  // Room for the largest environment and arguments that Linux accepts, escaped.
  static constexpr std::size_t kLongestLine = 64 << 20;

  void append(std::string_view bytes);
  // The next whole line without its newline, valid until the next append. Throws past the limit.
  std::optional<std::string_view> next();

 private:
  std::string bytes_;
  std::size_t start_ = 0;
  std::size_t searched_ = 0;  // no newline lies between start_ and here
};

// For launchers that accept only plain characters, and for secrets.
std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view digits);

}  // namespace tern::pmi
