// The segment that a job's ranks on one host share. Zeros are its initial state, so no rank sets
// it up for another and a message can be sent to a rank that has not started.
//
// It holds a HostState, a RankState for each rank, the first channel, every rank's arena, and a
// HeapState. Ranks are numbered from 0 within the host. Its size grows linearly with their number.
#pragma once

#include <array>
#include <atomic>

#include "mpid/nemesis/cpu_loads.hpp"
#include "mpid/nemesis/record.hpp"
#include "mpid/nemesis/segment_layout.hpp"
#include "mpid/nemesis/shared_memory.hpp"

namespace tern::nemesis {

enum class WakeState : std::uint32_t;

struct HostState {
  std::atomic<std::uint64_t> layout;                   // by the first rank; the others compare
  std::atomic<std::uint64_t> plan;                     // a SegmentLayout::Plan, by the first rank
  std::array<std::atomic<std::uint64_t>, 64> cpu_set;  // each rank adds the CPUs it may use
  alignas(kApart) std::atomic<int> cpu_count;          // the size of that set
  std::atomic<int> resting;  // ranks asleep or finalized: by them, and by whoever wakes them
  alignas(kApart) CpuLoads cpu_loads;
};
static_assert(sizeof(HostState) == 768 + sizeof(CpuLoads));

struct RankState {
  alignas(kApart) std::atomic<WakeState> wake;             // by the rank, and by whoever wakes it
  alignas(kApart) std::atomic<bool> doorbell_unreachable;  // by a sender that could not ring
  std::atomic<int> cpu_plus_one;  // by the rank: where it last ran, or zero
  std::atomic<int> counted_on;    // its word for CpuLoads: by the rank, and by whoever wakes it
  std::atomic<CpuLoads::Period> answered_in;  // by the rank
  // By the rank, before its first send: for cross-memory attach.
  std::int32_t pid;
  std::uint64_t cookie;
  const void* cookie_address;  // where `cookie` lies in the rank's own address space
};
static_assert(sizeof(RankState) == 256);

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
