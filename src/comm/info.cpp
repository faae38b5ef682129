#include "comm/info.hpp"

#include <strings.h>

#include <algorithm>

#include "util/parse.hpp"

namespace tern {
namespace {

bool is_word(std::string_view text, std::string_view word) {
  return text.size() == word.size() && strncasecmp(text.data(), word.data(), text.size()) == 0;
}

}  // namespace

Info::Entry::Entry(std::string_view key, std::string_view value) : key_length_(key.size()) {
  char* const text = text_.extend(key.size() + value.size() + 1);
  *std::copy(value.begin(), value.end(), std::copy(key.begin(), key.end(), text)) = '\0';
}

Info::Entry::Entry(const Entry& other) : key_length_(other.key_length_) {
  std::copy(other.text_.begin(), other.text_.end(), text_.extend(other.text_.size()));
}

Ref<Info> Info::copy_of(const Info* original) {
  auto copy = make_ref<Info>();
  if (original != nullptr) copy->entries_ = KeyedList<Entry>(original->entries_);
  return copy;
}

std::optional<std::string_view> Info::get(std::string_view key) const noexcept {
  const Entry* const found = entries_.find(key);
  return found != nullptr ? std::optional(found->value()) : std::nullopt;
}

void Info::set(std::string_view key, std::string_view value) {
  if (Entry* const found = entries_.find(key)) {
    *found = {key, value};
  } else {
    entries_.push_back({key, value});
  }
}

bool Info::erase(std::string_view key) {
  Entry* const found = entries_.find(key);
  if (found != nullptr) entries_.erase(*found);
  return found != nullptr;
}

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
