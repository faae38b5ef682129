#include "mpid/nemesis/cross_memory.hpp"

#include <sys/prctl.h>
#include <sys/uio.h>

#include "util/secret.hpp"

namespace tern::nemesis {
namespace {

bool read_all(pid_t pid, const void* from, std::span<std::byte> to) noexcept {
  // The kernel silently stops short of 2 GiB in each call.
  for (std::size_t done = 0; done < to.size();) {
    const iovec local{to.data() + done, to.size() - done};
    const iovec remote{static_cast<char*>(const_cast<void*>(from)) + done, to.size() - done};
    const ssize_t count = process_vm_readv(pid, &local, 1, &remote, 1, 0);
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

// In another PID namespace the same number names some other process.
bool is_that_process(const RankState& owner) noexcept {
  std::uint64_t cookie = 0;
  return read_all(owner.pid, owner.cookie_address, std::as_writable_bytes(std::span(&cookie, 1))) &&
         cookie == owner.cookie;
}

}  // namespace

void offer_own_memory(const Segment& segment, int ptracer) {
  static const auto cookie = make_random<std::uint64_t>();
  RankState& own = segment.state(segment.own_rank());
  own.pid = getpid();
  own.cookie = cookie;
  own.cookie_address = &cookie;
  if (ptracer != 0) prctl(PR_SET_PTRACER, ptracer);  // fails without Yama, which then needs nothing
}

bool CrossMemory::read(const RankState& owner, std::uint64_t address,
                       std::span<std::byte> to) noexcept {
  if (access_ == Access::untried) {
    access_ = is_that_process(owner) ? Access::allowed : Access::refused;
  }
  if (access_ == Access::allowed && !read_all(owner.pid, reinterpret_cast<void*>(address), to)) {
    access_ = Access::refused;
  }
  return access_ == Access::allowed;
}

}  // namespace tern::nemesis
