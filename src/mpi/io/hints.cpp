#include "mpi/io/hints.hpp"

#include <algorithm>
#include <charconv>

#include "util/parse.hpp"

namespace tern::io {
namespace {

constexpr std::string_view kBufferingKey = "collective_buffering";
constexpr std::string_view kBlockKey = "cb_buffer_size";
constexpr std::string_view kNodesKey = "cb_nodes";
constexpr std::string_view kSyncKey = "sync_on_close";

constexpr Count kShortestBlock = 256;
// The blocks of one round together. A process may have to stage all of them.
constexpr Count kLongestRound = 256 << 20;

}  // namespace

void Hints::apply(const Info* info) {
  if (const auto wanted = boolean_hint(info, kBufferingKey)) buffering = *wanted ? 1 : 0;
  if (const auto wanted = boolean_hint(info, kSyncKey)) sync_on_close = *wanted ? 1 : 0;
  if (const Count wanted = parse_size(hint(info, kBlockKey).value_or("")).value_or(0); wanted > 0) {
    block = std::clamp(wanted, kShortestBlock, kLongestRound);
  }
  if (const Count wanted = parse_integer(hint(info, kNodesKey).value_or("")).value_or(0);
      wanted > 0) {
    nodes = wanted;
  }
}

void Hints::report(Info& info, int ranks) const {
  info.set(kBufferingKey, buffering != 0 ? "true" : "false");
  info.set(kBlockKey, std::to_string(block));
  info.set(kNodesKey, std::to_string(aggregators(ranks)));
  info.set(kSyncKey, sync_on_close != 0 ? "true" : "false");
}

int Hints::aggregators(int ranks) const noexcept {
  return static_cast<int>(std::min({nodes, Count{ranks}, kLongestRound / block}));
}

mode_t permissions_of(const Info* info) {
  const std::string_view text = trimmed(hint(info, "file_perm").value_or(""));
  const char* const end = text.data() + text.size();
  mode_t mode = 0;
  const auto parsed = std::from_chars(text.data(), end, mode, 8);
  return parsed.ec == std::errc{} && parsed.ptr == end && mode <= 0777 ? mode : 0666;
}

}  // namespace tern::io
