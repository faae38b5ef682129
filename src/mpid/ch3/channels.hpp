// Sharing the channels out among new communicators. The library lock guards it.
#pragma once

#include <utility>

namespace tern::ch3 {

// From now on new communicators may get channels of their own.
void use_channels() noexcept;
// How many there are on this host.
int channel_count() noexcept;
// It is 0 unless TERN_CHANNELS_FORCED is on.
int world_channel() noexcept;

// A communicator's part in a channel, which counts against giving that to another.
class ChannelShare {
 public:
  ChannelShare() = default;
  explicit ChannelShare(int channel) noexcept;
  // Of the channel after 0 that has fewest. It is 0 if this process would gain nothing by another.
  static ChannelShare least_used() noexcept;

  ChannelShare(ChannelShare&& other) noexcept : channel_(std::exchange(other.channel_, 0)) {}
  ChannelShare& operator=(ChannelShare other) noexcept {
    std::swap(channel_, other.channel_);
    return *this;
  }
  ~ChannelShare();

  [[nodiscard]] int channel() const noexcept { return channel_; }

 private:
  int channel_ = 0;
};

}  // namespace tern::ch3
