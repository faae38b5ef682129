#include "mpi/rma/shm_target.hpp"

#include <climits>

#include "mpi/rma/wire.hpp"
#include "mpid/ch3/memory.hpp"
#include "mpid/ch3/neighbor.hpp"
#include "util/memcheck.hpp"

namespace tern::rma {

ShmTarget::~ShmTarget() {
  if (linked()) stop_task();
}

bool ShmTarget::accept_notices() {
  for (bool any = false;; any = true) {
    const std::optional<ch3::Status> found = ch3::probe(comm_, MPI_ANY_SOURCE, kNoticeTag);
    if (!found || found->error != MPI_SUCCESS) return any;
    const ch3::ActivityScope activity(ch3::Activity::internal);
    Watch& watch = watches_.emplace_back();
    watch.rank = found->source;
    watch.origin = comm_.members->at(watch.rank);
    watch.notice.add(ch3::start_receive(comm_, Buffer::of_bytes(&watch.offset, sizeof watch.offset),
                                        watch.rank, kNoticeTag));
    if (!linked()) start_task(comm_);
  }
}

bool ShmTarget::busy_with(int origin) const {
  for (const Watch& watch : watches_) {
    if (watch.rank == origin) return watch.batch == nullptr || watch.batch->pending();
  }
  const std::optional<ch3::Status> waiting = ch3::probe(comm_, origin, kNoticeTag);
  return waiting && waiting->error == MPI_SUCCESS;
}

bool ShmTarget::find_batch(Watch& watch) noexcept {
  if (!watch.notice.done()) return false;
  watch.notice.clear();
  std::byte* const place = ch3::shared_heap().address_of(watch.offset, sizeof(SharedBatch));
  if (place == nullptr) return false;
  memcheck::mark_defined(place, offsetof(SharedBatch, commands));
  watch.batch = reinterpret_cast<SharedBatch*>(place);
  return true;
}

// An origin that has the claim wakes this rank when it gives it up.
bool ShmTarget::serve(Watch& watch) noexcept {
  SharedBatch& batch = *watch.batch;
  if (!batch.claim.try_lock()) return false;
  batch.perform_posted({own_.address, nullptr, &own_, comm_.channel()}, INT_MAX, INT64_MAX);
  batch.servings.store(++watch.servings, std::memory_order_relaxed);  // it orders nothing
  batch.claim.unlock();
  ch3::wake(watch.origin);
  return true;
}

// Once this has given up the claim and said so, the origin may free the batch.
bool ShmTarget::stop_watching(const Watch& watch) noexcept {
  SharedBatch& batch = *watch.batch;
  if (!batch.claim.try_lock()) return false;
  batch.watched = false;
  const bool stops = !batch.pending() || batch.watched.exchange(true);
  const bool awaited = batch.closing;
  batch.claim.unlock();
  if (awaited) ch3::wake(watch.origin);
  return stops;
}

bool ShmTarget::advance() noexcept {
  // About 0.1 ms of waiting, beside which a notice costs little.
  constexpr int kMostIdlePolls = 2048;
  bool moved = false;
  for (auto place = watches_.begin(); place != watches_.end();) {
    Watch& watch = *place++;
    if (watch.batch == nullptr) {
      if (!find_batch(watch)) continue;
      moved = true;
    }
    SharedBatch& batch = *watch.batch;
    // Relaxed: hints, until stop_watching looks again.
    if (batch.absent.load(std::memory_order_relaxed)) {
      batch.absent.store(false, std::memory_order_relaxed);
    }
    if (batch.pending()) {
      watch.idle_polls = 0;
      moved |= serve(watch);
    } else if ((++watch.idle_polls > kMostIdlePolls || ch3::this_thread.is_helper ||
                batch.closing.load(std::memory_order_relaxed)) &&
               stop_watching(watch)) {
      watches_.erase(std::prev(place));
    }
  }
  if (watches_.empty()) stop_task();
  return moved;
}

}  // namespace tern::rma
