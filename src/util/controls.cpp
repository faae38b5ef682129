#include "util/controls.hpp"

#include <fmt/core.h>

#include <bit>

namespace tern {
namespace {

// The length of the first character, or 0 if it is a control or is not well encoded.
std::size_t harmless_length(std::string_view text) {
  constexpr char32_t kLeast[] = {0, 0, 0xa0, 0x800, 0x10000};  // by length; below 0xa0 lies C1
  const auto first = static_cast<unsigned char>(text[0]);
  const std::size_t length = std::countl_one(first);
  if (length == 0) return first >= ' ' && first != 0x7f ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = first & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  return code >= kLeast[length] ? length : 0;
}

}  // namespace

std::string without_controls(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = harmless_length(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

}  // namespace tern
