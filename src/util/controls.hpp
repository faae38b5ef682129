// Names and paths come from users and files, and must not be able to drive a terminal.
#pragma once

#include <string>
#include <string_view>

namespace tern {

// Writes as \xNN each byte of a control character, and each that is not part of UTF-8 text.
// Applying it twice changes nothing more.
std::string without_controls(std::string_view text);

}  // namespace tern
