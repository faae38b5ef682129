#include "util/parse.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <numeric>
#include <utility>

namespace tern {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t worth;
};

// A number that is not negative, times the unit that follows it.
std::optional<std::int64_t> parse_quantity(std::string_view text,
                                           std::initializer_list<Unit> units) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  const std::string_view name = trimmed(text.substr(digits.size()));
  const Unit* unit = std::ranges::find(units, name, &Unit::name);
  if (unit == units.end() || (unit->worth == 0 && number != 0)) return std::nullopt;
  const double value = number * static_cast<double>(unit->worth);
  if (value >= 0x1p63) return std::nullopt;
  return std::llround(value);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

// ASCII alone, whatever locale the user's program has set.
std::string with_alphabet(std::string_view text, char old_a, char new_a) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= old_a && letter < old_a + 26) letter = static_cast<char>(letter - old_a + new_a);
  }
  return result;
}

}  // namespace

std::string_view trimmed(std::string_view text) noexcept {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    parts.push_back(text.substr(0, text.find(separator)));
    if (parts.back().size() == text.size()) return parts;
    text.remove_prefix(parts.back().size() + 1);
  }
}

std::string lower_case(std::string_view text) { return with_alphabet(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return with_alphabet(text, 'a', 'A'); }

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "1" || word == "yes" || word == "on" || word == "true") return true;
  if (word == "0" || word == "no" || word == "off" || word == "false") return false;
  return std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  constexpr std::int64_t kKibi = 1 << 10;
  constexpr std::int64_t kMebi = 1 << 20;
  constexpr std::int64_t kGibi = 1 << 30;
  constexpr std::int64_t kTebi = kGibi << 10;
  // clang-format off
  return parse_quantity(lower_case(trimmed(text)), {
      {"", 1}, {"b", 1},
      {"k", kKibi}, {"kb", kKibi}, {"ki", kKibi}, {"kib", kKibi},
      {"m", kMebi}, {"mb", kMebi}, {"mi", kMebi}, {"mib", kMebi},
      {"g", kGibi}, {"gb", kGibi}, {"gi", kGibi}, {"gib", kGibi},
      {"t", kTebi}, {"tb", kTebi}, {"ti", kTebi}, {"tib", kTebi}});
  // clang-format on
}

std::optional<Nanoseconds> parse_duration(std::string_view text, Nanoseconds bare_unit) {
  const std::string word = lower_case(trimmed(text));
  if (word == "never") return kNever;
  // clang-format off
  return parse_quantity(word, {
      {"", bare_unit}, {"ns", 1}, {"us", kMicrosecond}, {"µs", kMicrosecond},
      {"ms", kMillisecond}, {"s", kSecond}, {"sec", kSecond},
      {"m", 60 * kSecond}, {"min", 60 * kSecond}, {"h", 3600 * kSecond}});
  // clang-format on
}

std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates) {
  const auto nearest = std::ranges::min_element(
      candidates, {}, [name](std::string_view other) { return edit_distance(name, other); });
  return nearest == candidates.end() ? std::string_view() : *nearest;
}

}  // namespace tern
