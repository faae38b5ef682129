// The receiver's side of sharing out its rings on one channel.
//
// A sender claims a free ring by itself, and says so in its last record in the queue. If none is
// free it keeps asking, and the receiver takes an idle one back. That ring is empty, so whatever
// its sender puts in the queue afterwards still arrives in order.
#pragma once

#include "mpid/nemesis/shm_receiver.hpp"
#include "mpid/nemesis/shm_sender.hpp"
#include "mpid/nemesis/tenants.hpp"

namespace tern::nemesis {

class RingLender {
 public:
  RingLender(const ChannelMemory& channel, const Doorbell& doorbell)
      : channel_(channel),
        doorbell_(doorbell),
        tenants_(channel.rings_per_rank(), channel.segment().rank_count()) {}

  // Where the sender of that kRingNotice writes next. Not attached if it only asks for a ring.
  [[nodiscard]] RingReader ring_after(const Header& notice) const noexcept {
    if (notice.target == kNoRingFree) return {};
    return {own_ring(notice.target).data(), channel_.ring_capacity()};
  }

  // Acts on a kRingNotice, between polls of `receivers`. source_of(rank) gives the Source of a rank
  // that has sent one. Returns the Source that has lost its ring, if any.
  template <class Source, class SourceOf>
  Source* handle(const Header& notice, ShmReceivers<Source>& receivers,
                 SourceOf source_of) noexcept {
    if (notice.target != kNoRingFree) {
      Source& source = source_of(notice.source);
      prefault(own_ring(notice.target));
      source.shm_receiver = {ring_after(notice),
                             {channel_.segment(), doorbell_, notice.source},
                             &source.reply_slot,
                             &source.shm_sender.copy_buffers};
      receivers.add(source);
      tenants_.admit(notice.target, notice.source);
      return nullptr;
    }
    Source* loser = nullptr;
    const auto take_back = [&](std::size_t ring) {
      Source& source = source_of(tenants_.of(ring));
      if (!loan_of(ring).take_back([&] { return source.shm_receiver.has_waiting(); })) return false;
      source.shm_receiver.ring.clear();
      source.shm_receiver = {};
      receivers.remove(source);
      channel_.own_ring_table().release(ring);
      loser = &source;
      return true;
    };
    if (channel_.own_ring_table().all_claimed(channel_.rings_per_rank())) {
      tenants_.make_room_for(
          notice.source, now(), [&](std::size_t ring) { return loan_of(ring).was_used(); },
          take_back);
    }
    return loser;
  }

 private:
  [[nodiscard]] std::span<std::byte> own_ring(std::size_t index) const noexcept {
    return channel_.ring(channel_.segment().own_rank(), index);
  }
  [[nodiscard]] Loan& loan_of(std::size_t ring) const noexcept {
    return channel_.other_end(tenants_.of(ring)).ring;
  }

  const ChannelMemory& channel_;
  const Doorbell& doorbell_;
  Tenants tenants_;
};

}  // namespace tern::nemesis
