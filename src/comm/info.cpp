#include "comm/info.hpp"

#include <strings.h>

#include <algorithm>

#include "util/parse.hpp"

namespace tern {
namespace {

bool is_word(std::string_view text, std::string_view word) {
  return text.size() == word.size() && strncasecmp(text.data(), word.data(), text.size()) == 0;
}

auto has_key(std::string_view key) {
  return [key](const Info::Entry& entry) { return entry.key == key; };
}

}  // namespace

Ref<Info> Info::copy_of(const Info* original) {
  auto copy = make_ref<Info>();
  if (original != nullptr) copy->entries_ = original->entries_;
  return copy;
}

std::optional<std::string_view> Info::get(std::string_view key) const noexcept {
  const auto found = std::find_if(entries_.begin(), entries_.end(), has_key(key));
  if (found == entries_.end()) return std::nullopt;
  return found->value;
}

void Info::set(std::string_view key, std::string_view value) {
  const auto found = std::find_if(entries_.begin(), entries_.end(), has_key(key));
  if (found == entries_.end()) {
    entries_.push_back({std::string(key), std::string(value)});
  } else {
    found->value = value;
  }
}

bool Info::erase(std::string_view key) { return std::erase_if(entries_, has_key(key)) != 0; }

std::optional<std::string_view> hint(const Info* info, std::string_view key) noexcept {
  return info == nullptr ? std::nullopt : info->get(key);
}

std::optional<bool> boolean_hint(const Info* info, std::string_view key) noexcept {
  const std::string_view value = trimmed(hint(info, key).value_or(""));
  if (is_word(value, "true")) return true;
  if (is_word(value, "false")) return false;
  return std::nullopt;
}

}  // namespace tern
