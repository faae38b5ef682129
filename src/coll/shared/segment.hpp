// The shared memory of one group of one communicator: each member posts in its own area, and reads
// the others'.
//
// All members go through the same numbered rounds, from 1. In a round a member may post once: a
// signature, which says what it is doing, and a payload. It passes a round when it will read no
// more of it, and memory is rewritten only after everyone has passed the round that last used it.
// One call uses a segment at a time.
//
// The segment of blocking collectives waits for the other members. Any other pauses instead: the
// call leaves a bookmark and gives kPaused, and is made again once may_resume() says so.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "coll/core/grouping.hpp"
#include "coll/execution/series.hpp"
#include "coll/shared/areas.hpp"
#include "comm/comm.hpp"
#include "mpid/ch3/neighbor.hpp"
#include "mpid/ch3/progress.hpp"
#include "util/cpu.hpp"

namespace tern::coll {

using Round = std::uint64_t;
using Signature = std::uint64_t;

// What a segment that pauses gives in place of a signature, and its call in place of an error code.
constexpr Signature kNoPost = 0;
constexpr int kPaused = -3;

class CollectiveSegment {
 public:
  // A round's `room` is a bound on its payloads, which its writers and readers agree on.
  static constexpr std::size_t kMostRoom = nemesis::kLongestFragment;
  // Rounds that can always be in flight.
  static constexpr Round kLeastDepth = Area::kLeastBulk / kMostRoom;
  static constexpr std::size_t kNoteBytes = sizeof(Area::Note::payload);

  // `ranks` are the members' ranks in the communicator, and `areas` the numbers they have taken.
  // It waits if it has a series, which can end a wait.
  CollectiveSegment(Comm& comm, const Series* series, std::span<const int> ranks, const int* areas);
  CollectiveSegment(const CollectiveSegment&) = delete;
  CollectiveSegment& operator=(const CollectiveSegment&) = delete;
  ~CollectiveSegment();

  [[nodiscard]] const Comm& comm() const noexcept { return comm_; }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] int rank_in_comm(int member) const noexcept { return ranks_[member]; }
  [[nodiscard]] ch3::Vc& peer(int member) const noexcept {
    return *others_[member < rank_ ? member : member - 1];
  }
  [[nodiscard]] auto& memory_log(int member) const noexcept { return areas_[member]->memory_log; }
  // The first that has not been passed.
  [[nodiscard]] Round round() const noexcept { return passed_ + 1; }

  [[nodiscard]] std::byte* payload(int member, Round round, std::size_t room) const noexcept {
    if (room <= Area::kSlotBytes) return slot(member, round).payload;
    const auto& longer = slot(member, round).longer;
    return origin(member, longer.is_copy_buffer) + longer.offset;
  }

  // Waits until this member's payload for the round may be written, and gives it, or null
  // to pause. In a group of two, the payload is the other's once it is posted.
  std::byte* claim(Round round, std::size_t room) {
    if (round > all_passed_ + Area::kSlots) [[unlikely]] {
      // More than is needed, so that a writer that runs ahead does not look again every round.
      if (!await_passed(round - Area::kSlots / 2)) return nullptr;
    }
    return room <= Area::kSlotBytes ? slot(rank_, round).payload : claim_longer(round, room);
  }

  void post(Round round, Signature signature) noexcept {
    Area::Slot& own = slot(rank_, round);
    own.signature = signature;
    own.round.store(round, std::memory_order_release);  // pairs with the acquire in has_posted()
    notify_others();
  }

  // Waits for a member's post.
  Signature await(int member, Round round) {
    if (spin([&] { return has_posted(member, round); }, member, round))
      return slot(member, round).signature;
    return await_slowly(member, round);
  }

  void pass(Round round) noexcept {
    passed_ = round;
    // Pairs with the acquire in await_passed().
    areas_[rank_]->passed.store(round, std::memory_order_release);
    notify_others();
  }
  // For a round in which this member has read the others' payloads.
  void pass_read(Round round, std::size_t room) noexcept {
    if (room > Area::kSlotBytes && size_ == 2) keep_copy_buffer(round);
    pass(round);
  }
  // For a caller that can tell from the posts it has seen; it saves looking.
  void know_all_passed(Round round) noexcept { all_passed_ = std::max(all_passed_, round); }

  // In a group of two: the next round as an exchange of notes, for signatures below 2^16. Fill
  // own_note(), post it, and await the other. Both notes stay valid until the round is passed.
  [[nodiscard]] Area::Note& own_note() const noexcept { return notes(rank_)[notes_written_ % 2]; }
  struct Reply {
    Signature signature;
    const std::byte* payload;  // only if the signature is the same
  };
  void post_note(Signature signature) const noexcept {
    // Pairs with the acquires in await_note() and note_in().
    own_note().stamp.store(stamp_of(signature), std::memory_order_release);
    ch3::notify(*others_[0]);
  }
  Reply await_note(Signature signature) {
    const std::uint64_t stamp = stamp_of(signature);
    const Area::Note& theirs = notes(1 - rank_)[notes_written_ % 2];
    if (spin([&] { return theirs.stamp.load(std::memory_order_acquire) == stamp; }, 1 - rank_,
             round())) {
      ++notes_written_;
      return {signature, theirs.payload};
    }
    const Signature other = await_slowly(1 - rank_, round());
    if (other != kNoPost) ++notes_written_;
    return {other, other == signature ? note_in(1 - rank_, round())->payload : nullptr};
  }

  // How far a run of rounds has come.
  struct Bookmark {
    std::uint32_t passed = 0;
    std::uint32_t posted = 0;
  };
  int pause(std::size_t passed, std::size_t posted) noexcept {
    bookmark_ = {static_cast<std::uint32_t>(passed), static_cast<std::uint32_t>(posted)};
    return kPaused;
  }
  // Zeros, unless the call has paused.
  Bookmark resume() noexcept { return std::exchange(bookmark_, {}); }
  // Of a call that has paused.
  [[nodiscard]] bool may_resume() const noexcept { return has_happened(awaited_); }
  [[nodiscard]] int awaited_rank() const noexcept { return ranks_[awaited_.member]; }

  void abandon_call() noexcept {
    bookmark_ = {};
    phase = 0;
    staging.reset();
  }

  // A blocking collective that never waits must not starve the network.
  void end_call() noexcept {
    phase = 0;
    if (!std::exchange(made_progress_, false) && series_ != nullptr) ch3::count_pass();
  }

  // What else a call keeps over a pause: which of its runs of rounds it is in, a word that it has
  // learnt, and the host's copies of buffers that are on a GPU.
  int phase = 0;
  std::uint64_t learnt = 0;
  struct Staging {
    virtual ~Staging() = default;
  };
  std::unique_ptr<Staging> staging;

  // Cleared on all members at once, when one has failed to read another's private memory.
  bool may_read_memory = true;
  // The calls that have done so.
  std::uint64_t single_copies = 0;

 private:
  static constexpr int kEveryone = -1;
  static constexpr int kNoteSignatureBits = 16;
  // A few microseconds, during which no message moves and no other thread enters the channel.
  static constexpr int kSpins = 128;

  struct Awaited {
    int member;
    Round round;
    bool passing;  // or else its post
  };

  [[nodiscard]] std::uint64_t stamp_of(Signature signature) const noexcept {
    return round() << kNoteSignatureBits | signature;
  }
  [[nodiscard]] Area::Slot& slot(int member, Round round) const noexcept {
    return areas_[member]->slots[round % Area::kSlots];
  }
  [[nodiscard]] Area::Note* notes(int member) const noexcept { return areas_[0]->notes[member]; }
  [[nodiscard]] bool has_posted(int member, Round round) const noexcept {
    // Pairs with the release in post().
    return slot(member, round).round.load(std::memory_order_acquire) == round;
  }
  [[nodiscard]] const Area::Note* note_in(int member, Round round) const noexcept;

  // Whether a yield would give the CPU to a member that is not waiting for the same as this one.
  [[nodiscard]] bool neighbour_can_move(int awaited, Round round) const noexcept;

  template <class Ready>
  bool spin(const Ready& ready, int awaited, Round round) const noexcept {
    if (ready()) return true;
    if (series_ == nullptr || (ch3::crowded() && neighbour_can_move(awaited, round))) return false;
    // A ready task may be serving the very rank that is awaited.
    for (int spins = 0; spins < kSpins && !others_[0]->vci.tasks.any_due(); ++spins) {
      spin_pause();
      if (ready()) return true;
    }
    return false;
  }

  void notify_others() const noexcept {
    for (int other = 0; other < size_ - 1; ++other) ch3::notify(*others_[other]);
  }

  // A channel may be mapped apart from the areas, at a distance that differs between processes.
  [[nodiscard]] std::byte* origin(int member, bool of_copy_buffer) const noexcept {
    return of_copy_buffer ? copy_buffer_origin_ : reinterpret_cast<std::byte*>(areas_[member]);
  }
  std::byte* claim_longer(Round round, std::size_t room);
  std::byte* claim_cell(Round round, std::size_t room);
  void keep_copy_buffer(Round round) noexcept;
  [[nodiscard]] bool has_happened(const Awaited& awaited) const noexcept;
  // These two give false to pause.
  bool await_member(const Awaited& awaited);
  bool await_passed(Round round);
  Signature await_slowly(int member, Round round);

  int rank_ = 0;
  int size_;
  Round passed_ = 0;
  Round all_passed_ = 0;  // a lower bound
  unsigned notes_written_ = 0;
  bool made_progress_ = false;
  Bookmark bookmark_;
  const Series* series_;
  // The bulk memory is cut into equal cells, and cut anew when the room changes.
  std::size_t cell_bytes_ = 0;
  Round last_in_cell_ = 0;
  Area* areas_[Grouping::kLargestGroup];
  ch3::Vc* others_[Grouping::kLargestGroup - 1];
  std::byte* copy_buffer_origin_ = nullptr;
  int ranks_[Grouping::kLargestGroup];
  int own_area_ = kNoArea;
  Awaited awaited_{};
  const Comm& comm_;
};

}  // namespace tern::coll
