#include "coll/shared/segment.hpp"

#include <algorithm>
#include <bit>

#include "mpid/ch3/progress.hpp"

namespace tern::coll {

CollectiveSegment::CollectiveSegment(Comm& comm, const Series* series, std::span<const int> ranks,
                                     const int* areas)
    : size_(static_cast<int>(ranks.size())), series_(series), comm_(comm) {
  ch3::Vc** next_other = others_;
  for (int member = 0; member < size_; ++member) {
    ranks_[member] = ranks[member];
    areas_[member] = &area_of(comm.members->at(ranks[member]), areas[member]);
    if (ranks[member] == comm.rank()) {
      rank_ = member;
      own_area_ = areas[member];
    } else {
      *next_other++ = &comm.vc(ranks[member]);
    }
  }
  if (size_ == 2) copy_buffer_origin_ = ch3::copy_buffer_origin(*others_[0]);
}

// Members free a communicator at different times, and the slower may still be reading this area.
CollectiveSegment::~CollectiveSegment() {
  for (int member = 0; member < size_; ++member) {
    // Pairs with the acquire in make_ready(), in areas.cpp.
    if (member != rank_) areas_[member]->departed.fetch_add(1, std::memory_order_release);
  }
  retire_area(own_area_, size_ - 1);
}

std::byte* CollectiveSegment::claim_longer(Round round, std::size_t room) {
  std::byte* const copy_buffer = size_ == 2 ? ch3::take_copy_buffer(*others_[0]) : nullptr;
  std::byte* const payload = copy_buffer != nullptr ? copy_buffer : claim_cell(round, room);
  if (payload == nullptr) return nullptr;
  auto& longer = slot(rank_, round).longer;
  longer.is_copy_buffer = copy_buffer != nullptr;
  longer.offset = payload - origin(rank_, longer.is_copy_buffer);
  return payload;
}

void CollectiveSegment::keep_copy_buffer(Round round) noexcept {
  const auto& longer = slot(1 - rank_, round).longer;
  if (longer.is_copy_buffer)
    ch3::keep_copy_buffer(*others_[0], copy_buffer_origin_ + longer.offset);
}

std::byte* CollectiveSegment::claim_cell(Round round, std::size_t room) {
  const std::size_t bulk = bulk_bytes_of(own_area_);
  const std::size_t bytes = std::bit_ceil(std::max(room, bulk / Area::kSlots));
  const Round cells = bulk >> std::countr_zero(bytes);
  Round needed = round > cells ? round - cells : 0;
  if (bytes != cell_bytes_) needed = std::max(needed, last_in_cell_);
  if (needed > all_passed_ && !await_passed(needed)) return nullptr;
  cell_bytes_ = bytes;
  last_in_cell_ = round;
  return areas_[rank_]->bulk() + (round * bytes & (bulk - 1));
}

bool CollectiveSegment::has_happened(const Awaited& awaited) const noexcept {
  const auto [member, round, passing] = awaited;
  // Pairs with the release in pass().
  if (passing) return areas_[member]->passed.load(std::memory_order_acquire) >= round;
  // A member with other arguments may have written either.
  return has_posted(member, round) || note_in(member, round) != nullptr;
}

// Throws if the member turns out to be in another call, or past this one.
bool CollectiveSegment::await_member(const Awaited& awaited) {
  if (series_ == nullptr) {
    awaited_ = awaited;
    return may_resume();
  }
  made_progress_ = true;
  const int rank = ranks_[awaited.member];
  ch3::wait_until([&] { return has_happened(awaited) || series_->is_lost(rank); },
                  [&](ch3::Explanation& why) { why.awaits_collective(comm_, rank); });
  if (!has_happened(awaited)) fail_recorded(series_->error_of_lost(rank));
  return true;
}

bool CollectiveSegment::await_passed(Round round) {
  const auto slowest = [this] {
    Round least = UINT64_MAX;
    for (int member = 0; member < size_; ++member) {
      // Pairs with the release in pass(): their reads come before this member's next writes.
      least = std::min(least, areas_[member]->passed.load(std::memory_order_acquire));
    }
    return least;
  };
  const auto ready = [&] { return slowest() >= round; };
  if (!spin(ready, kEveryone, round)) {
    for (int member = 0; member < size_; ++member) {
      if (!await_member({member, round, true})) return false;
    }
  }
  all_passed_ = slowest();
  return true;
}

bool CollectiveSegment::neighbour_can_move(int awaited, Round round) const noexcept {
  const bool all_post = has_posted(rank_, round);
  for (int member = 0; member < size_; ++member) {
    if (member == rank_ || !ch3::shares_cpu(peer(member))) continue;
    // Relaxed: this only chooses how to wait.
    const Round passed = areas_[member]->passed.load(std::memory_order_relaxed);
    if (member == awaited || passed != passed_ || (all_post && !has_posted(member, round))) {
      return true;
    }
  }
  return false;
}

const Area::Note* CollectiveSegment::note_in(int member, Round round) const noexcept {
  if (size_ != 2) return nullptr;
  for (const Area::Note& note : std::span(notes(member), 2)) {
    // Pairs with the release in post_note().
    const std::uint64_t stamp = note.stamp.load(std::memory_order_acquire);
    if ((stamp ^ round << kNoteSignatureBits) >> kNoteSignatureBits == 0) return &note;
  }
  return nullptr;
}

Signature CollectiveSegment::await_slowly(int member, Round round) {
  if (!await_member({member, round, false})) return kNoPost;
  if (has_posted(member, round)) return slot(member, round).signature;
  // Relaxed, since note_in() has acquired it.
  return note_in(member, round)->stamp.load(std::memory_order_relaxed) % (1U << kNoteSignatureBits);
}

}  // namespace tern::coll
