#include "mpi/io/shared_pointer.hpp"

#include <algorithm>
#include <cerrno>

#include "mpi/io/arbiter.hpp"
#include "mpi/io/backoff.hpp"
#include "util/clock.hpp"
#include "util/error.hpp"

namespace tern::io {
namespace {

constexpr Offset kRegionLength = Offset{1} << 50;
constexpr Offset kRegions = kDataLimit / kRegionLength - 1;
// Places in a region. They lie apart, since the system merges a descriptor's adjacent locks.
constexpr Offset kClaim = 1;
constexpr Offset kGate = 3;
constexpr Offset kMarks = 5;

Range byte_at(Offset place) noexcept { return {place, place + 1}; }

}  // namespace

SharedPointer::Region SharedPointer::claim() const {
  if (!storage_.has_locks()) return {};
  const Offset first = now() % kRegions;
  for (Offset tried = 0; tried < kRegions; ++tried) {
    const Offset begin = kDataLimit + (first + tried) % kRegions * kRegionLength;
    const Range claim = byte_at(begin + kClaim);
    if (!storage_.try_lock(claim) && errno != EAGAIN && errno != EACCES) return {};
    const std::optional<Range> rival = storage_.other_lock(claim);
    // A rival that has just left may have refused the first try.
    if (!rival && storage_.try_lock(claim)) return {begin};
    storage_.unlock(claim);
    if (rival && rival->length() > 1) break;  // another program has locked the whole file
  }
  return {};
}

bool SharedPointer::sees_claim(Region region) const {
  return region.begin != 0 && storage_.has_locks() &&
         storage_.other_lock(byte_at(region.begin + kClaim));
}

void SharedPointer::leave() noexcept {
  if (region_.begin != 0) storage_.unlock({region_.begin, region_.begin + kRegionLength});
}

Range SharedPointer::mark_at(Offset value) const noexcept {
  return byte_at(region_.begin + kMarks + value);
}

std::optional<Range> SharedPointer::other_lock(Range range) const {
  const std::optional<Range> found = storage_.other_lock(range);
  if (found && found->begin < region_.begin) {
    fail(MPI_ERR_FILE_IN_USE, "another program has locked '{}', so its shared pointer is unusable",
         storage_.name());
  }
  return found;
}

bool SharedPointer::learn_beyond(Offset value) {
  if (value >= kRegionLength - kMarks - 1) return false;
  const auto mark = other_lock({mark_at(value).end, region_.begin + kRegionLength});
  if (mark) known_ = mark->end - mark_at(0).end;
  return mark.has_value();
}

// Every process may have a mark, and the system names any one. After a few, this looks as far ahead
// as it has come, so that its calls do not grow with the processes.
void SharedPointer::learn() {
  if (region_.begin == 0) return;
  constexpr int kFew = 2;
  Offset start = known_;
  for (int found = 0;;) {
    const Offset leap = found < kFew ? 0 : known_ - start;
    if (learn_beyond(known_ + leap)) {
      ++found;
    } else if (leap == 0) {
      return;
    } else {
      start = known_;
      found = 0;
    }
  }
}

// A read-only file has only shared locks. Whoever then finds company steps back for a while.
void SharedPointer::enter_gate() const {
  const Range gate = byte_at(region_.begin + kGate);
  for (Backoff backoff;; backoff.pause()) {
    storage_.lock(gate);
    if (!other_lock(gate)) return;
    storage_.unlock(gate);
  }
}

// The new mark comes first, so that a process in get() finds one of the two.
void SharedPointer::move_mark(Offset value) {
  if (value >= kRegionLength - kMarks) {
    fail(MPI_ERR_ARG, "the shared pointer cannot pass 2^50 etypes; set a view further on");
  }
  storage_.lock(mark_at(value));
  if (mark_.length() != 0) storage_.unlock(mark_);
  mark_ = mark_at(value);
}

// The mutex is not held while the arbiter is asked: known() is called under the library lock.
Offset SharedPointer::advance_at_arbiter(Count etypes) {
  Offset before = 0;
  storage_.arbiter->in_turn([&] {
    Arbiter::Pointer pointer = storage_.arbiter->load();
    {
      const std::lock_guard lock(mutex_);
      before = pointer.resets == resets_ ? std::max(known_, pointer.value) : known_;
      known_ = before + std::min(etypes, kDataLimit - before);
      pointer = {resets_, known_};
    }
    if (etypes != 0) storage_.arbiter->store(pointer);
  });
  return before;
}

Offset SharedPointer::get() {
  if (storage_.arbiter != nullptr) return advance_at_arbiter(0);
  const std::lock_guard lock(mutex_);
  learn();
  return known_;
}

Offset SharedPointer::advance(Count etypes) {
  if (etypes == 0) return get();
  if (storage_.arbiter != nullptr) return advance_at_arbiter(etypes);
  const std::lock_guard lock(mutex_);
  if (region_.begin != 0) {
    const Range gate = byte_at(region_.begin + kGate);
    try {
      enter_gate();
      learn();
      move_mark(known_ + etypes);
    } catch (const Error&) {
      storage_.unlock(gate);
      throw;
    }
    storage_.unlock(gate);
  }
  return std::exchange(known_, known_ + etypes);
}

Offset SharedPointer::known() {
  const std::lock_guard lock(mutex_);
  return known_;
}

void SharedPointer::reset(Offset value) {
  const std::lock_guard lock(mutex_);
  if (mark_.length() != 0) storage_.unlock(std::exchange(mark_, {}));
  known_ = value;
  ++resets_;
}

}  // namespace tern::io
