// The check that comes before shared memory is committed. Past a cgroup's limit or the host's
// memory the kernel kills a process instead of refusing it, so asking first is the only way to an
// error.
#pragma once

#include <atomic>
#include <cstdint>

namespace tern::mpi {

// Throws MPI_ERR_NO_MEM, naming the limit, unless there is memory for that many more bytes.
void require_room(std::uint64_t bytes);

// Memory that is about to be committed. While this lives, other allocations of the job on this host
// count it as gone.
class Promise {
 public:
  // Throws as require_room does.
  explicit Promise(std::uint64_t bytes);
  // Of bytes that another promise hands over.
  struct TakenOver {};
  Promise(TakenOver /*unused*/, std::uint64_t bytes);
  Promise(const Promise&) = delete;
  Promise& operator=(const Promise&) = delete;
  ~Promise();

  // Those bytes stay counted, and must be taken over.
  void hand_over(std::uint64_t bytes) noexcept { bytes_ -= bytes; }
  // Those bytes are committed, so the limits count them now.
  void fulfil(std::uint64_t bytes) noexcept;

 private:
  std::atomic<std::uint64_t>& promised_;  // the host's total
  std::uint64_t bytes_;
};

}  // namespace tern::mpi
