#include "netmod/inbox.hpp"

#include <algorithm>
#include <cstring>

#include "util/copy.hpp"

namespace tern::netmod {

bool Inbox::take(std::span<const std::byte> bytes) noexcept {
  while (!bytes.empty()) {
    if (!gap_.empty()) {
      const std::size_t count = std::min(gap_.size(), bytes.size());
      copy_bytes(gap_.data(), bytes.data(), count);
      bytes = bytes.subspan(count);
      filled(count);
      continue;
    }
    if (goodbye_ != Goodbye::none) return false;

    const std::size_t wanted = frame_filled_ < Frame::kBareSize ? Frame::kBareSize : frame_.size();
    const std::size_t count = std::min(wanted - frame_filled_, bytes.size());
    std::memcpy(reinterpret_cast<std::byte*>(&frame_) + frame_filled_, bytes.data(), count);
    bytes = bytes.subspan(count);
    frame_filled_ += count;
    if (frame_filled_ < frame_.size()) continue;
    frame_filled_ = 0;

    if (frame_.length <= std::min(bytes.size(), kMaxBufferedPayload)) {
      host_.deliver(peer_, frame_.header, bytes.first(frame_.length));
      bytes = bytes.subspan(frame_.length);
    } else if (Goodbye{frame_.length} >= Goodbye::for_now) {
      goodbye_ = Goodbye{frame_.length};
    } else if (!await_payload()) {
      return false;
    }
  }
  return true;
}

bool Inbox::await_payload() noexcept {
  if (frame_.length > kMaxPayload) return false;
  std::byte* place = host_.place(peer_, frame_.header, frame_.length);
  if (place == nullptr) {
    if (frame_.length > kMaxBufferedPayload) return false;
    buffer_ = std::make_unique_for_overwrite<std::byte[]>(frame_.length);
    place = buffer_.get();
  }
  gap_ = {place, frame_.length};
  return true;
}

void Inbox::filled(std::size_t count) noexcept {
  gap_ = gap_.subspan(count);
  if (!gap_.empty()) return;
  host_.deliver(peer_, frame_.header, {gap_.data() - frame_.length, frame_.length});
  buffer_.reset();
}

}  // namespace tern::netmod
