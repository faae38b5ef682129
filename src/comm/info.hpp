// An info object: text keys with text values, in the order that the keys were first set.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "util/counted.hpp"
#include "util/handle.hpp"
#include "util/keyed_list.hpp"
#include "util/recycled.hpp"
#include "util/small_vector.hpp"

namespace tern {

class Info : public Counted, public Handled<Info, MPI_INFO_NULL>, public Recycled {
 public:
  // A key and its value.
  class Entry {
   public:
    Entry() = default;
    Entry(std::string_view key, std::string_view value);
    Entry(const Entry& other);
    Entry(Entry&&) noexcept = default;
    Entry& operator=(Entry&&) noexcept = default;

    [[nodiscard]] std::string_view key() const noexcept { return {text_.data(), key_length_}; }
    [[nodiscard]] std::string_view value() const noexcept {
      return {text_.data() + key_length_, text_.size() - key_length_ - 1};
    }
    [[nodiscard]] bool vacant() const noexcept { return text_.empty(); }

   private:
    SmallVector<char, 64> text_;  // both, and a null
    std::size_t key_length_ = 0;
  };

  // A new object with the same entries; an empty one for null, which stands for MPI_INFO_NULL.
  static Ref<Info> copy_of(const Info* original);

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  std::span<const Entry> entries() noexcept { return entries_.entries(); }
  // The view lasts until the object next changes.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const noexcept;
  void set(std::string_view key, std::string_view value);
  // False if there was no such key.
  bool erase(std::string_view key);

 private:
  KeyedList<Entry> entries_;
};

// The value of a hint. `info` may be null.
std::optional<std::string_view> hint(const Info* info, std::string_view key) noexcept;
// A hint of "true" or "false", in any case and between any spaces; nothing for another value.
std::optional<bool> boolean_hint(const Info* info, std::string_view key) noexcept;

}  // namespace tern
