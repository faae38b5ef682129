// Shuttles: buffers that pass back and forth between two ranks, with the messages they carry.
//
// Writing to a ring costs two transfers of each cache line: the sender takes it back from the
// receiver, who then fetches it. The lines of a shuttle that has just been read are already here,
// so a reply in it costs one. Each ring brings one shuttle to its pair. Whoever holds a shuttle
// may fill it; the ring's records point into it, and the last of them hands it over.
#pragma once

#include <array>

#include "mpid/nemesis/record.hpp"

namespace tern::nemesis {

// The payload of a ring record whose data lies in a shuttle.
struct ShuttleNote {
  std::int64_t
      distance;  // from the note's place to the shuttle, which is the same in every mapping
  std::uint32_t offset;
  std::uint32_t hands_over;

  [[nodiscard]] std::byte* shuttle_from(const ShuttleNote* place) const noexcept {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::intptr_t>(place) + distance);
  }
  [[nodiscard]] std::byte* shuttle() const noexcept { return shuttle_from(this); }
};

// The shuttles that this process holds for one peer. They have the capacity of its ring.
class Shuttles {
 public:
  [[nodiscard]] bool any() const noexcept { return count_ != 0; }

  // The one that came last is used first, unless another is partly filled.
  void add(std::byte* shuttle) noexcept {
    held_[count_++] = shuttle;
    if (filled_ != 0) std::swap(held_[0], held_[1]);
  }

  // Takes room for a payload of up to an eighth of the capacity, and gives the note for `place`.
  ShuttleNote take(std::size_t length, std::size_t capacity, bool ends_message,
                   const ShuttleNote* place) noexcept {
    std::byte* const shuttle = held_[count_ - 1];
    const std::uint32_t offset = filled_;
    filled_ += round_up(length, kLine);
    const bool hands_over = ends_message || filled_ + capacity / kFragmentsPerLap > capacity;
    if (hands_over) {
      --count_;
      filled_ = 0;
    }
    return {reinterpret_cast<std::intptr_t>(shuttle) - reinterpret_cast<std::intptr_t>(place),
            offset, hands_over ? 1U : 0U};
  }

 private:
  std::array<std::byte*, 2> held_{};
  std::uint32_t count_ = 0;
  std::uint32_t filled_ = 0;  // of the one in use
};

}  // namespace tern::nemesis
