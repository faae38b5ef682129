// A set of this process's channels, a bit for each.
#pragma once

#include <bit>
#include <cstdint>

namespace tern::ch3 {

using ChannelSet = std::uint32_t;

constexpr int kMostChannels = 16;
// Every channel, and with them all the state that belongs to none.
constexpr ChannelSet kLibrary = (ChannelSet{2} << kMostChannels) - 1;

constexpr ChannelSet only_channel(int number) noexcept { return ChannelSet{1} << number; }
constexpr bool includes(ChannelSet set, ChannelSet part) noexcept { return (set & part) == part; }
constexpr int first_channel(ChannelSet set) noexcept { return std::countr_zero(set); }

template <class Visit>
void for_each_channel(ChannelSet set, Visit visit) {
  for (; set != 0; set &= set - 1) visit(first_channel(set));
}

}  // namespace tern::ch3
