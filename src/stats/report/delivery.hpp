// Putting a report where its first rank's settings say.
#pragma once

#include <functional>

#include "stats/report/report.hpp"

namespace tern::stats {

struct FileKind {
  const char* variable;
  void (*write)(const Report&, std::FILE*);
};

inline constexpr std::array kFileKinds{FileKind{"TERN_STATS_JSON", write_json},
                                       FileKind{"TERN_STATS_HTML", write_page},
                                       FileKind{"TERN_STATS_TIMELINE", write_timeline}};

// Leaves no report there that could be taken for this job's. A file behind a link, or one that
// cannot be removed, is emptied; a stream, or this process's own output, is left alone.
void clear_report(const std::string& path);

struct Delivery {
  // Takes what is for standard output or errors, by the descriptor's number. False if it fails.
  std::function<bool(int, std::string_view)> print;
  bool waits_for_reader;  // of a named pipe
};

// Gives a line for each file that could not be written. The others are written all the same.
std::vector<std::string> deliver(const Report& report, const Delivery& delivery);

}  // namespace tern::stats
