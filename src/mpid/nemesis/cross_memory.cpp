#include "mpid/nemesis/cross_memory.hpp"

#include <sys/prctl.h>

#include "util/memcheck.hpp"
#include "util/secret.hpp"

namespace tern::nemesis {
namespace {

bool copy_all(pid_t pid, CrossMemory::Direction direction, std::span<iovec> runs,
              std::byte* packed) noexcept {
  const auto call =
      direction == CrossMemory::Direction::read ? process_vm_readv : process_vm_writev;
  iovec local{packed, 0};
  for (const iovec& run : runs) local.iov_len += run.iov_len;
  const auto drop = [](iovec& run, std::size_t length) {
    run = {static_cast<char*>(run.iov_base) + length, run.iov_len - length};
  };
  const memcheck::Silence silence;
  // The kernel silently stops short of 2 GiB in each call.
  while (local.iov_len != 0) {
    const ssize_t count = call(pid, &local, 1, runs.data(), runs.size(), 0);
    if (count <= 0) return false;
    std::size_t done = count;
    drop(local, done);
    if (local.iov_len == 0) break;
    for (; done >= runs.front().iov_len; runs = runs.subspan(1)) done -= runs.front().iov_len;
    drop(runs.front(), done);
  }
  return true;
}

// In another PID namespace the same number names some other process.
bool is_that_process(const RankState& owner) noexcept {
  std::uint64_t cookie = 0;
  iovec run{const_cast<void*>(owner.cookie_address), sizeof cookie};
  return copy_all(owner.pid, CrossMemory::Direction::read, {&run, 1},
                  reinterpret_cast<std::byte*>(&cookie)) &&
         cookie == owner.cookie;
}

}  // namespace

void offer_own_memory(const Segment& segment, int ptracer) {
  static const auto cookie = make_random<std::uint64_t>();
  RankState& own = segment.state(segment.own_rank());
  own.pid = getpid();
  own.cookie = cookie;
  own.cookie_address = &cookie;
  // It fails without Yama, which then needs nothing. prctl reads whole longs.
  if (ptracer != 0) prctl(PR_SET_PTRACER, static_cast<unsigned long>(ptracer), 0UL, 0UL, 0UL);
}

bool CrossMemory::read(const RankState& owner, std::uint64_t address,
                       std::span<std::byte> to) noexcept {
  iovec run{reinterpret_cast<void*>(address), to.size()};
  return copy(owner, Direction::read, {&run, 1}, to.data());
}

bool CrossMemory::copy(const RankState& owner, Direction direction, std::span<iovec> runs,
                       std::byte* packed) noexcept {
  if (access_ == Access::untried) {
    access_ = is_that_process(owner) ? Access::allowed : Access::refused;
  }
  if (access_ == Access::allowed && !copy_all(owner.pid, direction, runs, packed)) {
    access_ = Access::refused;
  }
  return access_ == Access::allowed;
}

}  // namespace tern::nemesis
