#include "pmi/process_mapping.hpp"

#include <algorithm>
#include <charconv>

#include "util/error.hpp"

namespace tern::pmi {
namespace {

struct Block {
  int first_host;
  int hosts;
  int ranks_each;
};

[[noreturn]] void reject() { fail(MPI_ERR_OTHER, "the launcher's map of ranks is malformed"); }

void expect(std::string_view& text, std::string_view wanted) {
  if (!text.starts_with(wanted)) reject();
  text.remove_prefix(wanted.size());
}

int take_number(std::string_view& text, int least, int most, std::string_view after) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || number < least || number > most) reject();
  text = {end, text.end()};
  expect(text, after);
  return number;
}

}  // namespace

std::string write_process_mapping(const std::vector<int>& host_of) {
  std::vector<Block> blocks;
  for (std::size_t rank = 0; rank < host_of.size();) {
    const int host = host_of[rank];
    int run = 0;
    for (; rank < host_of.size() && host_of[rank] == host; ++rank) ++run;
    if (!blocks.empty() && blocks.back().ranks_each == run &&
        blocks.back().first_host + blocks.back().hosts == host) {
      ++blocks.back().hosts;
    } else {
      blocks.push_back({host, 1, run});
    }
  }
  std::string text = "(vector";
  for (const Block& block : blocks) {
    text += fmt::format(",({},{},{})", block.first_host, block.hosts, block.ranks_each);
  }
  return text + ")";
}

std::vector<int> read_process_mapping(std::string_view text, int size) {
  std::vector<Block> blocks;
  expect(text, "(vector");
  do {
    expect(text, ",(");
    const int first_host = take_number(text, 0, size - 1, ",");
    const int hosts = take_number(text, 1, size - first_host, ",");
    blocks.push_back({first_host, hosts, take_number(text, 1, size, ")")});
  } while (text != ")");

  std::vector<int> host_of;
  host_of.reserve(size);
  const auto room = [&] { return size - static_cast<int>(host_of.size()); };
  for (std::size_t turn = 0; room() > 0; ++turn) {
    const Block& block = blocks[turn % blocks.size()];
    for (int host = 0; host < block.hosts && room() > 0; ++host) {
      host_of.insert(host_of.end(), std::min(block.ranks_each, room()), block.first_host + host);
    }
  }
  return host_of;
}

}  // namespace tern::pmi
