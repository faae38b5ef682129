// Reading the small files and lists that describe a job.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "util/parse.hpp"

namespace tern::pm {

constexpr int kMostRanks = 1 << 20;

// The whole file; throws if it is unreadable or absurdly large.
std::string read_text_file(const std::string& path);
// The lines of a file as people type them: any line ending, and perhaps a byte-order mark.
std::vector<std::string_view> lines_of(std::string_view text, std::string_view file_name);
// The words of a -configfile, which has shell-like quotes and comments, with ":" between its lines.
std::vector<std::string> read_configfile(const std::string& path);
// A whole number from `least` to kMostRanks; the error calls it `what`.
int parse_count(std::string_view text, std::string_view what, int least = 1);
// In quotes and cut short, with bytes that would not show written as \xNN.
std::string shown(std::string_view text);

}  // namespace tern::pm
