// The values of the TERN_* variables in settings_table.def. Include this in .cpp files only, so
// that a new row recompiles little. Names that begin TERN_PMI_ belong to the launcher.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "util/clock.hpp"

namespace tern {

struct Settings {
#define SETTINGS_SECTION(...)
#define TERN_FLAG(field, ...) bool field = false;
#define TERN_NUMBER(field, ...) std::int64_t field = 0;
#define TERN_SIZE(field, ...) std::int64_t field = 0;
#define TERN_DURATION(field, ...) Nanoseconds field = 0;
#define TERN_CHOICE(field, ...) std::string field;
#define TERN_TEXT(field, ...) std::string field;
#include "util/settings_table.def"

  [[nodiscard]] bool wants_statistics() const noexcept {
    return stats || !stats_json.empty() || !stats_html.empty() || !stats_timeline.empty();
  }
};

// Reads the environment at the first call. Throws for an invalid value, naming what is accepted.
const Settings& settings();

// Reads the environment afresh, likewise. A variable that is empty counts as not set.
Settings read_settings();

// The unchecked text of the variable TERN_<name>, or else the table's default, or else nothing.
// The name may be in either case.
std::string setting_text(std::string_view name_without_prefix);

// Whether the user has set it, if only to its default.
bool setting_is_given(std::string_view name_without_prefix);

struct SettingDescription {
  enum class Type : std::uint8_t { number, duration, text };  // a flag is a number

  std::string variable;
  std::string value;  // as setting_text gives it
  std::string_view default_value;
  std::string accepts;  // empty for free text
  std::string_view meaning;
  Type type;
  std::string_view section;
  std::string_view section_meaning;
};

// Every setting, in the table's order.
std::vector<SettingDescription> describe_settings();

// One of the two is used, by its type. A duration is in nanoseconds.
struct SettingValue {
  std::int64_t number = 0;
  std::string text;
};
// The value in force of the setting at that place in the table.
SettingValue setting_value(std::size_t index);
// Overrides the environment for this process. False, with no change, if the text is invalid.
bool change_setting(std::size_t index, std::string_view text);

// Warns of each TERN_* variable that is no setting, with the nearest name.
void warn_of_unknown_settings();

}  // namespace tern
