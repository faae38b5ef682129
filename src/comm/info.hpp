// An info object: text keys with text values, in the order that the keys were first set.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/counted.hpp"
#include "util/handle.hpp"

namespace tern {

class Info : public Counted, public Handled<Info, MPI_INFO_NULL> {
 public:
  struct Entry {
    std::string key;
    std::string value;
  };

  // A new object with the same entries; an empty one for null, which stands for MPI_INFO_NULL.
  static Ref<Info> copy_of(const Info* original);

  [[nodiscard]] const std::vector<Entry>& entries() const noexcept { return entries_; }
  // The view lasts until the object next changes.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const noexcept;
  void set(std::string_view key, std::string_view value);
  // False if there was no such key.
  bool erase(std::string_view key);

 private:
  std::vector<Entry> entries_;
};

// The value of a hint. `info` may be null.
std::optional<std::string_view> hint(const Info* info, std::string_view key) noexcept;
// A hint of "true" or "false", in any case and between any spaces; nothing for another value.
std::optional<bool> boolean_hint(const Info* info, std::string_view key) noexcept;

}  // namespace tern
