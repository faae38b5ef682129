#include "util/settings.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>

#include "util/error.hpp"
#include "util/parse.hpp"

namespace tern {
namespace {

constexpr std::string_view kPrefix = "TERN_";
constexpr std::string_view kLauncherPrefix = "TERN_PMI_";

// The kinds of setting. `parse` gives nothing for a value that `accepts` does not describe.
struct Flag {
  static std::optional<bool> parse(std::string_view text) { return parse_flag(text); }
  static std::string accepts() { return "0 or 1 (or no/yes, off/on, false/true)"; }
};

struct Range {
  std::optional<std::int64_t> (*parse_any)(std::string_view);
  std::int64_t least;
  std::int64_t most;
  const char* pattern;

  [[nodiscard]] std::optional<std::int64_t> parse(std::string_view text) const {
    const std::optional<std::int64_t> value = parse_any(text);
    return value && *value >= least && *value <= most ? value : std::nullopt;
  }
  [[nodiscard]] std::string accepts() const {
    return fmt::format(fmt::runtime(pattern), least, most);
  }
};

Range number(std::int64_t least, std::int64_t most) {
  return {parse_integer, least, most, "a whole number from {} to {}"};
}

Range size(std::int64_t least, std::int64_t most) {
  return {parse_size, least, most, "{} to {} bytes, as a number or with K, M or G"};
}

struct Duration {
  static std::optional<Nanoseconds> parse(std::string_view text) { return parse_duration(text); }
  static std::string accepts() { return "a time with its unit (50us, 2ms, 1.5s, 2min), or never"; }
};

struct Choice {
  std::string_view choices;

  [[nodiscard]] std::optional<std::string> parse(std::string_view text) const {
    for (const std::string_view choice : split(choices, '|')) {
      if (lower_case(choice) == lower_case(text)) return std::string(choice);
    }
    return std::nullopt;
  }
  [[nodiscard]] std::string accepts() const { return fmt::format("one of {}", choices); }
};

struct Text {
  static std::optional<std::string> parse(std::string_view text) { return std::string(text); }
  static std::string accepts() { return {}; }
};

struct Row {
  std::string_view name;
  std::string_view default_value;
  std::string_view meaning;
  std::string_view section;
  std::string_view section_meaning;
  std::size_t index;
};

// Calls visit(row, kind, member of Settings) for each setting.
template <class Visit>
void for_each_setting(const Visit& visit) {
  std::string_view section;
  std::string_view section_meaning;
  std::size_t index = 0;
#define SETTINGS_SECTION(name, meaning) section = #name, section_meaning = meaning;
#define TERN_ROW(field, preset, kind, meaning) \
  visit(Row{#field, preset, meaning, section, section_meaning, index++}, kind, &Settings::field);
#define TERN_FLAG(field, preset, meaning) TERN_ROW(field, preset, Flag(), meaning)
#define TERN_NUMBER(field, preset, least, most, meaning) \
  TERN_ROW(field, preset, number(least, most), meaning)
#define TERN_SIZE(field, preset, least, most, meaning) \
  TERN_ROW(field, preset, size(least, most), meaning)
#define TERN_DURATION(field, preset, meaning) TERN_ROW(field, preset, Duration(), meaning)
#define TERN_CHOICE(field, preset, choices, meaning) \
  TERN_ROW(field, preset, Choice{choices}, meaning)
#define TERN_TEXT(field, preset, meaning) TERN_ROW(field, preset, Text(), meaning)
#include "util/settings_table.def"
#undef TERN_ROW
}

std::string variable_of(std::string_view name) { return std::string(kPrefix) + upper_case(name); }

// These two are never destroyed: the user's exit handlers may still call MPI.
Settings* in_force = nullptr;
std::map<std::string_view, std::string>& overrides() {
  static auto* const texts = new std::map<std::string_view, std::string>;
  return *texts;
}

template <class Kind>
constexpr SettingDescription::Type type_of() {
  using Type = SettingDescription::Type;
  if (std::is_same_v<Kind, Duration>) return Type::duration;
  return std::is_same_v<Kind, Flag> || std::is_same_v<Kind, Range> ? Type::number : Type::text;
}

SettingValue value_of(std::int64_t number) { return {number, {}}; }
SettingValue value_of(const std::string& text) { return {0, text}; }

std::string text_of(std::string_view name, std::string_view default_value) {
  if (const auto found = overrides().find(name); found != overrides().end()) return found->second;
  const char* value = std::getenv(variable_of(name).c_str());
  const std::string_view text = trimmed(value == nullptr ? "" : value);
  return std::string(text.empty() ? default_value : text);
}

}  // namespace

Settings read_settings() {
  Settings result;
  for_each_setting([&result](const Row& row, const auto& kind, auto member) {
    const std::string text = text_of(row.name, row.default_value);
    const auto value = kind.parse(text);
    if (!value) {
      fail(MPI_ERR_OTHER, "{}={:?} is invalid: it accepts {} (the default is {})",
           variable_of(row.name), text, kind.accepts(), row.default_value);
    }
    result.*member = *value;
  });
  return result;
}

const Settings& settings() {
  static const Settings* const values = in_force = new Settings(read_settings());
  return *values;
}

SettingValue setting_value(std::size_t index) {
  // Asking must not fix the values: the program may yet change its environment before MPI_Init.
  const Settings values = in_force != nullptr ? *in_force : read_settings();
  SettingValue result;
  for_each_setting([&](const Row& row, const auto& /*kind*/, auto member) {
    if (row.index == index) result = value_of(values.*member);
  });
  return result;
}

bool change_setting(std::size_t index, std::string_view text) {
  bool valid = false;
  for_each_setting([&](const Row& row, const auto& kind, auto member) {
    if (row.index != index) return;
    const std::string_view given = trimmed(text).empty() ? row.default_value : trimmed(text);
    const auto value = kind.parse(given);
    if (!value) return;
    valid = true;
    overrides()[row.name] = given;
    if (in_force != nullptr) in_force->*member = *value;
  });
  return valid;
}

std::string setting_text(std::string_view name_without_prefix) {
  const std::string name = lower_case(name_without_prefix);
  std::string_view default_value;
  for_each_setting([&](const Row& row, const auto& /*kind*/, auto /*member*/) {
    if (row.name == name) default_value = row.default_value;
  });
  return text_of(name, default_value);
}

bool setting_is_given(std::string_view name_without_prefix) {
  return !text_of(lower_case(name_without_prefix), {}).empty();
}

std::vector<SettingDescription> describe_settings() {
  std::vector<SettingDescription> result;
  for_each_setting([&result](const Row& row, const auto& kind, auto /*member*/) {
    result.push_back({variable_of(row.name), text_of(row.name, row.default_value),
                      row.default_value, kind.accepts(), row.meaning,
                      type_of<std::decay_t<decltype(kind)>>(), row.section, row.section_meaning});
  });
  return result;
}

void warn_of_unknown_settings() {
  const std::vector<SettingDescription> descriptions = describe_settings();
  std::vector<std::string_view> known(descriptions.size());
  std::ranges::transform(descriptions, known.begin(), &SettingDescription::variable);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string_view variable = assignment.substr(0, assignment.find('='));
    if (!variable.starts_with(kPrefix) || variable.starts_with(kLauncherPrefix)) continue;
    if (std::ranges::find(known, variable) != known.end()) continue;
    warn("{} is not a setting and is ignored; the nearest is {} (tern-info lists them all)",
         variable, nearest_name(upper_case(variable), known));
  }
}

}  // namespace tern
