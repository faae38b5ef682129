// What the segment says of the host and of each rank. Zeros are the initial state.
#pragma once

#include <array>
#include <atomic>

#include "mpid/nemesis/cpu_loads.hpp"
#include "mpid/nemesis/record.hpp"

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
  // By the rank: how long to wait for it before summoning its helper thread. Zero if it has none.
  std::atomic<std::int32_t> patience;
  std::atomic<std::uint32_t> locality;  // by the rank, once: a packed ch3::Locality
  // By the rank, before its first send: for cross-memory attach.
  std::int32_t pid;
  std::uint64_t cookie;
  const void* cookie_address;  // where `cookie` lies in the rank's own address space
};
static_assert(sizeof(RankState) == 256);

}  // namespace tern::nemesis
