// What the shared-memory collectives are made of: pieces, and the pipeline of rounds.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>

#include "coll/shared/signature.hpp"

namespace tern::coll::shared {

// Waits for every other member's post. Gives an error code if one has another signature, or
// kPaused.
inline int await_all(CollectiveSegment& segment, Round round, Signature ours) {
  int error = MPI_SUCCESS;
  for (int member = 0; member < segment.size(); ++member) {
    if (member == segment.rank()) continue;
    const Signature theirs = segment.await(member, round);
    if (theirs == ours) [[likely]] {
      continue;
    }
    if (theirs == kNoPost) return kPaused;
    if (error == MPI_SUCCESS || error == kDeclined) error = mismatch(segment, member, theirs, ours);
  }
  return error;
}

// A round in which everyone posts a signature, with the payload that write(payload) gives it, and
// awaits everyone. It is left to the caller to pass.
template <class Write>
int compare_signatures(CollectiveSegment& segment, Signature ours, const Write& write) {
  const Round round = segment.round();
  if (segment.resume().posted == 0) {
    std::byte* const payload = segment.claim(round, 0);
    if (payload == nullptr) return kPaused;
    write(payload);
    segment.post(round, ours);
  }
  const int error = await_all(segment, round, ours);
  return error == kPaused ? segment.pause(0, 1) : error;
}

// A stretch of a buffer's packed bytes.
struct Piece {
  std::size_t start;
  std::size_t length;
};

// Bytes cut into pieces of one length, but for the last. There is always at least one.
struct Pieces {
  // Several pieces where that lets the reader start before the writer has finished.
  static Pieces of(std::size_t total, std::size_t longest, std::size_t unit = 1) noexcept {
    const std::size_t wanted = std::min(longest, nemesis::fragment_for(total));
    if (total <= wanted) return {total, total, 1};
    const std::size_t each = wanted - wanted % unit;
    return {total, each, (total + each - 1) / each};
  }

  [[nodiscard]] Piece operator[](std::size_t index) const noexcept {
    const std::size_t start = std::min(total, index * each);
    return {start, std::min(each, total - start)};
  }

  std::size_t total;
  std::size_t each;
  std::size_t count;
};

// The payloads of one round, by member.
class Posts {
 public:
  Posts(const CollectiveSegment& segment, Round round, std::size_t room) noexcept
      : segment_(segment), round_(round), room_(room) {}
  const std::byte* operator()(int member) const noexcept {
    return segment_.payload(member, round_, room_);
  }

 private:
  const CollectiveSegment& segment_;
  Round round_;
  std::size_t room_;
};

// Rounds in which everyone posts and reads everyone. For each it calls write(index, payload); then
// meanwhile(index), for work that needs no one else; and then read(index, posts).
template <class Write, class Meanwhile, class Read>
int exchange(CollectiveSegment& segment, Signature signature, std::size_t rounds, Round ahead,
             std::size_t room, const Write& write, const Meanwhile& meanwhile, const Read& read) {
  const CollectiveSegment::Bookmark bookmark = segment.resume();
  const Round first = segment.round() - bookmark.passed;
  int error = MPI_SUCCESS;
  if (segment.size() == 2 && bytes_in(signature) <= CollectiveSegment::kNoteBytes) {
    // The line is the other's to take at any time, so this member's own copy stays here.
    alignas(8) std::byte own[CollectiveSegment::kNoteBytes] = {};
    if (bookmark.posted == 0) {
      write(0, own);
      meanwhile(0);
      std::memcpy(segment.own_note().payload, own, sizeof own);
      segment.post_note(signature);
    } else {
      std::memcpy(own, segment.own_note().payload, sizeof own);
    }
    const CollectiveSegment::Reply reply = segment.await_note(signature);
    if (reply.signature == signature) [[likely]] {
      read(0, [&](int member) { return member == segment.rank() ? own : reply.payload; });
      segment.know_all_passed(first - 1);
      segment.pass(first);
      return MPI_SUCCESS;
    }
    if (reply.signature == kNoPost) return segment.pause(0, 1);
    error = mismatch(segment, 1 - segment.rank(), reply.signature, signature);
  }
  std::size_t posted = bookmark.posted;
  for (std::size_t index = bookmark.passed; index < rounds && error == MPI_SUCCESS; ++index) {
    for (; posted < std::min(rounds, index + ahead); ++posted) {
      std::byte* const payload = segment.claim(first + posted, room);
      if (payload == nullptr) return segment.pause(index, posted);
      write(posted, payload);
      segment.post(first + posted, signature);
      meanwhile(posted);
    }
    error = await_all(segment, first + index, signature);
    if (error == kPaused) return segment.pause(index, posted);
    if (error != MPI_SUCCESS) break;
    segment.know_all_passed(first + std::max(index + 1, ahead) - ahead - 1);
    read(index, Posts(segment, first + index, room));
    segment.pass_read(first + index, room);
  }
  // Everyone has seen the mismatch in the first round, but each may have posted further.
  if (error != MPI_SUCCESS) segment.pass(first + kAhead);
  return error;
}

constexpr auto kNothing = [](const auto&... /*arguments*/) {};

}  // namespace tern::coll::shared
