#include "mpid/ch3/channels.hpp"

#include "mpid/ch3/instance.hpp"
#include "util/settings.hpp"

namespace tern::ch3 {

void use_channels() noexcept { instance.uses_channels = true; }

int channel_count() noexcept { return device().segment.channels(); }

int world_channel() noexcept {
  const bool possible = channel_count() > 1 && !device().placement.may_span_nodes();
  return settings().channels_forced && possible ? 1 : 0;
}

ChannelShare::ChannelShare(int channel) noexcept : channel_(channel) {
  if (channel != 0) ++device().channel_shares[channel];
}

ChannelShare::~ChannelShare() {
  if (channel_ != 0) --device().channel_shares[channel_];
}

ChannelShare ChannelShare::least_used() noexcept {
  if (!instance.uses_channels || channel_count() == 1 || device().locks.serial() ||
      gpu::driver() != nullptr) {
    return {};
  }
  const auto shares = std::span(device().channel_shares).first(channel_count());
  return ChannelShare(
      static_cast<int>(std::ranges::min_element(shares.subspan(1)) - shares.begin()));
}

}  // namespace tern::ch3
