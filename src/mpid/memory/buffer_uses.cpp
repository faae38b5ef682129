#include "mpid/memory/buffer_uses.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "util/cpu.hpp"
#include "util/huge_pages.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {

namespace {

// Moving a page costs about as much as this many copies of it.
constexpr std::uint64_t kCopiesBeforeMove = 10;

// One at a buffer's end reaches beyond it. That must add little memory, if it is mapped at all.
bool move_to_huge_page(std::uintptr_t page) noexcept {
  auto* const start = reinterpret_cast<std::byte*>(page * kHugePage);
  std::array<unsigned char, kHugePage / kPage> present{};
  if (!system_allows_huge_pages() || !settings().huge_pages ||
      mincore(start, kHugePage, present.data()) != 0) {
    return false;
  }
  const std::size_t count = std::ranges::count_if(present, [](int bits) { return bits & 1; });
  return count >= present.size() / 4 && collapse_into_huge_pages({start, kHugePage});
}

}  // namespace

bool BufferUses::count(std::span<const std::byte> buffer) noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(buffer.data());
  const std::uintptr_t first_page = start / kHugePage;
  const std::size_t pages = (start + buffer.size() - 1) / kHugePage + 1 - first_page;
  auto* entry = std::ranges::find(entries_, first_page, &Entry::first_page);
  if (entry == entries_.end()) entry = &entries_[oldest_++ % entries_.size()];
  if (entry->first_page != first_page || pages > entry->pages) {
    *entry = {first_page, pages, 0, kCopiesBeforeMove * pages * kHugePage};
  }
  entry->bytes += buffer.size();
  if (entry->bytes >= entry->next_move) {
    // Ever more rarely, as other memory may come to lie there.
    entry->next_move *= 8;
    std::size_t moved = 0;
    for (std::size_t page = 0; page < entry->pages; ++page) {
      moved += move_to_huge_page(first_page + page) ? 1 : 0;
    }
    entry->moved = 2 * moved >= entry->pages;
  }
  return entry->moved;
}

}  // namespace tern::ch3
