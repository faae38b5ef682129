// Values as people type them. Each parser ignores letter case and surrounding white space, and
// gives nothing for text that is not wholly a value of its kind or that does not fit.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "util/clock.hpp"

namespace tern {

std::string_view trimmed(std::string_view text) noexcept;
// Empty parts are kept, so there is always at least one.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// 0/1, no/yes, off/on, false/true.
std::optional<bool> parse_flag(std::string_view text);
// A decimal whole number, with a sign if wanted.
std::optional<std::int64_t> parse_integer(std::string_view text);
// Bytes: 4096, 64K, 64KB, 64 KiB, 1.5g. Every multiple is a power of 1024.
std::optional<std::int64_t> parse_size(std::string_view text);
// 50us, 2 ms, 1.5s, 2min, 1h, or never (kNever). A bare number other than 0 needs `bare_unit`.
std::optional<Nanoseconds> parse_duration(std::string_view text, Nanoseconds bare_unit = 0);

// The candidate that the fewest edits turn `name` into; empty if there are no candidates.
std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace tern
