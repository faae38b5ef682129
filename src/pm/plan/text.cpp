#include "pm/plan/text.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "util/descriptor.hpp"
#include "util/error.hpp"
#include "util/parse.hpp"

namespace tern::pm {

std::string read_text_file(const std::string& path) {
  constexpr std::size_t kLargestFile = 16 << 20;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_system(fmt::format("open '{}'", path));
  std::string text;
  std::array<char, 65536> part;
  while (text.size() <= kLargestFile) {
    const ssize_t length = read(file.get(), part.data(), part.size());
    if (length < 0) fail_system(fmt::format("read '{}'", path));
    if (length == 0) return text;
    text.append(part.data(), length);
  }
  fail(MPI_ERR_ARG, "'{}' is larger than {} MiB; is it the right file?", path, kLargestFile >> 20);
}

std::vector<std::string_view> lines_of(std::string_view text, std::string_view file_name) {
  if (text.find('\0') != std::string_view::npos) {
    fail(MPI_ERR_ARG, "{} is UTF-16 or binary; save it as UTF-8 text", file_name);
  }
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    // Files that were joined with cat have a mark each.
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return lines;
}

std::vector<std::string> read_configfile(const std::string& path) {
  const std::string text = read_text_file(path);
  std::vector<std::string> words;
  int number = 0;
  for (const std::string_view line : lines_of(text, path)) {
    ++number;
    bool in_word = false;
    bool first = true;
    char quote = 0;
    for (const char letter : line) {
      if (quote == 0 && letter == '#' && !in_word) break;
      if (quote == 0 && (letter == ' ' || letter == '\t')) {
        in_word = false;
        continue;
      }
      if (std::exchange(first, false) && !words.empty() && words.back() != ":") {
        words.emplace_back(":");
      }
      if (!std::exchange(in_word, true)) words.emplace_back();
      if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
        quote = quote == 0 ? letter : '\0';
      } else {
        words.back() += letter;
      }
    }
    if (quote != 0) fail(MPI_ERR_ARG, "{}, line {}: a quote is not closed", path, number);
  }
  return words;
}

int parse_count(std::string_view text, std::string_view what, int least) {
  const std::optional<std::int64_t> count = parse_integer(text);
  if (!count || *count < least || *count > kMostRanks) {
    fail(MPI_ERR_ARG, "{} must be a whole number from {} to {}, not {}", what, least, kMostRanks,
         shown(text));
  }
  return static_cast<int>(*count);
}

std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string result = "'";
  for (const char letter : text.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(letter);
    result += byte >= ' ' && byte <= '~' ? std::string(1, letter) : fmt::format("\\x{:02x}", byte);
  }
  return result + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace tern::pm
