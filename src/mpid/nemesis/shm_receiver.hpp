// The receiving ends of this process's fastboxes. A pass looks at the ones that have spoken
// lately and at one of the others, so silent peers do not make it dearer.
#pragma once

#include <vector>

#include "mpid/nemesis/copy_buffers.hpp"
#include "mpid/nemesis/doorbell.hpp"
#include "mpid/nemesis/fastbox.hpp"

namespace tern::nemesis {

struct ShmReceiver {
  // The first word of the next message, in the ring or the reply slot.
  struct Next {
    explicit operator bool() const noexcept { return word != 0; }
    std::uint32_t word;
    bool in_slot;
  };

  [[nodiscard]] Next peek() const noexcept {
    // The ring first: a record seen there makes an earlier message in the reply slot visible too.
    const std::uint32_t in_ring = ring.peek();
    const std::uint32_t in_slot = reply_slot->peek(ring.position());
    return in_slot != 0 ? Next{in_slot, true} : Next{in_ring, false};
  }

  [[nodiscard]] bool has_waiting() const noexcept { return ring.attached() && peek(); }

  [[nodiscard]] RingReader::Record open(Next next) const noexcept {
    if (!next.in_slot) return ring.open(next.word);
    reply_slot->own_lines(next.word);
    return {reply_slot->header(next.word), reply_slot->payload(next.word), nullptr};
  }

  // Whether a record can be believed. Only a rank of the segment may point outside its ring.
  [[nodiscard]] bool plausible(const RingReader::Record& record) const noexcept {
    return ring.fits(record) && (record.copy_buffer == nullptr || copy_buffers != nullptr);
  }

  void consume(Next next, const RingReader::Record& record) noexcept {
    spoke = true;
    if (next.in_slot) return reply_slot->consume();
    if (record.copy_buffer != nullptr) return consume_note();
    if (ring.consume(record.payload.size())) sender.notify();
  }

  [[gnu::noinline, gnu::flatten]] void consume_note() noexcept {
    const bool one_way = ring.note().one_way;
    one_way ? copy_buffers->give_back() : copy_buffers->add(ring.note().buffer.target());
    if (ring.consume(sizeof(BufferNote)) || one_way) sender.notify();
  }

  RingReader ring;
  Waker sender;
  ReplySlot* reply_slot = nullptr;      // the pair's
  CopyBuffers* copy_buffers = nullptr;  // of the sender towards the same rank
  bool spoke = true;                    // since the last cool()
};

// Source is the device's record of a sender, with an ShmReceiver named `shm_receiver`.
template <class Source>
class ShmReceivers {
 public:
  void add(Source& source) { hot_.push_back(&source); }
  // Not during a poll.
  void remove(Source& source) noexcept {
    std::erase(hot_, &source);
    std::erase(cold_, &source);
  }

  // Calls drain(source) for sources with a record waiting, and says whether there were any.
  template <class Drain>
  bool poll(Drain drain) noexcept {
    if (!cold_.empty()) {
      if (++next_cold_ >= cold_.size()) next_cold_ = 0;
      warm_if_speaking(next_cold_);
    }
    bool found = false;
    for (Source* source : hot_) {
      if (!source->shm_receiver.peek()) continue;
      drain(*source);
      found = true;
    }
    return found;
  }

  template <class Visit>
  void for_each(Visit visit) const noexcept {
    for (Source* source : hot_) visit(*source);
    for (Source* source : cold_) visit(*source);
  }

  // Makes the next poll see every record that is waiting now.
  void sweep() noexcept {
    for (std::size_t index = cold_.size(); index-- > 0;) warm_if_speaking(index);
  }

  // Stops looking so often at those that have been silent since the last call.
  void cool() noexcept {
    if (hot_.size() <= kAlwaysHot) return;
    std::erase_if(hot_, [&](Source* source) {
      if (std::exchange(source->shm_receiver.spoke, false)) return false;
      cold_.push_back(source);
      return true;
    });
  }

 private:
  static constexpr std::size_t kAlwaysHot = 4;

  void warm_if_speaking(std::size_t index) noexcept {
    if (!cold_[index]->shm_receiver.peek()) return;
    hot_.push_back(cold_[index]);
    cold_[index] = cold_.back();
    cold_.pop_back();
  }

  std::vector<Source*> hot_;
  std::vector<Source*> cold_;
  std::size_t next_cold_ = 0;
};

}  // namespace tern::nemesis
