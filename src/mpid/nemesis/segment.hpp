// The segment that a job's ranks on one host share. Zeros are its initial state, so no rank sets
// it up for another and a message can be sent to a rank that has not started.
//
// It holds a HostState, a RankState for each rank, the first channel, every rank's arena, and a
// HeapState. Ranks are numbered from 0 within the host. Its size grows linearly with their number.
#pragma once

#include "mpid/nemesis/host_state.hpp"
#include "mpid/nemesis/segment_layout.hpp"
#include "mpid/nemesis/shared_memory.hpp"

namespace tern::nemesis {

class Segment {
 public:
  Segment(Descriptor file, int rank_count, int own_rank);

  [[nodiscard]] int rank_count() const noexcept { return rank_count_; }
  [[nodiscard]] int own_rank() const noexcept { return own_rank_; }
  // The same on all of the host's ranks.
  [[nodiscard]] int channels() const noexcept { return layout_.channels; }
  [[nodiscard]] const SegmentLayout& layout() const noexcept { return layout_; }
  [[nodiscard]] const SharedMemory& memory() const noexcept { return memory_; }

  [[nodiscard]] HostState& host() const noexcept {
    return *reinterpret_cast<HostState*>(memory_.base());
  }
  [[nodiscard]] RankState& state(int rank) const noexcept {
    return reinterpret_cast<RankState*>(&host() + 1)[rank];
  }
  [[nodiscard]] std::span<std::byte> arena(int rank) const noexcept;

  // Each keeps the host's counts, for a rank that stops or starts wanting a CPU.
  void count_as_resting(int rank) const noexcept;
  void count_as_awake(int rank) const noexcept;

 private:
  int rank_count_;
  int own_rank_;
  SegmentLayout layout_;
  SharedMemory memory_;
};

}  // namespace tern::nemesis
