// Linux's transparent huge pages.
#pragma once

#include <cstddef>
#include <span>

namespace tern {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Whether the system has them, and has not set them to `never`: for private memory, and for memfds.
bool system_allows_huge_pages() noexcept;
bool system_gives_shared_huge_pages() noexcept;

// Moves whole aligned ranges onto them now, whatever those settings say. False if any stays behind.
bool collapse_into_huge_pages(std::span<std::byte> memory) noexcept;

}  // namespace tern
