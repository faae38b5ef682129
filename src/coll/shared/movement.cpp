#include "coll/shared/movement.hpp"

#include <optional>

#include "coll/core/mismatch.hpp"
#include "coll/shared/exchange.hpp"
#include "datatype/cursor.hpp"

namespace tern::coll::shared {

namespace {

[[gnu::noinline]] Cursor cursor_at(const Buffer& buffer, std::size_t position) {
  Cursor cursor(buffer);
  cursor.seek(position);
  return cursor;
}

void pack(const Buffer& from, Piece piece, std::byte* to) {
  if (piece.length == 0) return;
  if (from.contiguous()) [[likely]] {
    copy_bytes(to, from.first_byte() + piece.start, piece.length);
  } else {
    cursor_at(from, piece.start).pack(to, piece.length);
  }
}

void unpack(const std::byte* from, const Buffer& to, Piece piece) {
  if (piece.length == 0) return;
  if (to.contiguous()) [[likely]] {
    copy_bytes(to.first_byte() + piece.start, from, piece.length);
  } else {
    cursor_at(to, piece.start).unpack(from, piece.length);
  }
}

// A member's block for itself: piece by piece while that is in the cache, if it can.
void copy_own(const Buffer& from, const Buffer& to, const Pieces& pieces, std::size_t index) {
  if (from.contiguous()) [[likely]] {
    unpack(from.first_byte() + pieces[index].start, to, pieces[index]);
  } else if (index == 0) {
    copy_buffer(from, to, pieces.total);
  }
}

// Of an allgather or all-to-all: a block is cut to the shorter of its two descriptions.
struct BlockLength {
  BlockLength(const CollectiveSegment& segment, const Call& call) noexcept
      : bytes(std::min(call.send.bytes(), call.receive.bytes())),
        error(call.send.bytes() != call.receive.bytes()
                  ? length_mismatch(segment.rank_in_comm(segment.rank()), call.send.bytes(),
                                    call.receive.bytes())
                  : MPI_SUCCESS) {}
  [[nodiscard]] int or_else(int other) const noexcept {
    return error != MPI_SUCCESS && other != kPaused ? error : other;
  }

  std::size_t bytes;
  int error;
};

// Among more than two, the segment's pieces are short and there are no copy buffers, so for long
// blocks the kernel's single copy is quicker.
bool single_copy_pays(int members, std::size_t bytes) noexcept {
  return members > 2 && bytes >= CollectiveSegment::kMostRoom && bytes * (members - 1) >= 192 << 10;
}

// One round that gives every member's word to all. Gives an error code.
int share_words(CollectiveSegment& segment, Signature signature, std::uint64_t own,
                std::uint64_t* words) {
  return exchange(
      segment, signature, 1, 1, sizeof own,
      [&](std::size_t /*index*/, std::byte* payload) { std::memcpy(payload, &own, sizeof own); },
      kNothing,
      [&](std::size_t /*index*/, const auto& posts) {
        for (int member = 0; member < segment.size(); ++member) {
          std::memcpy(&words[member], posts(member), sizeof own);
        }
      });
}

// An all-to-all in which each member reads the others' send buffers. Gives an error
// code, or on every member nothing if one of them could not do it.
[[gnu::noinline]] std::optional<int> by_single_copy(CollectiveSegment& segment, const Call& call,
                                                    std::size_t bytes) {
  const Signature signature = sign(call.kind, bytes);
  const bool plain =
      call.send.contiguous() && call.receive.contiguous() && call.send.bytes() == bytes;
  std::uint64_t words[Grouping::kLargestGroup] = {};
  const auto none_is_zero = [&] { return std::count(words, words + segment.size(), 0U) == 0; };

  enum { kAddresses, kOutcomes, kGivenUp };
  if (segment.phase == kGivenUp) return std::nullopt;
  if (segment.phase == kAddresses) {
    const auto address = reinterpret_cast<std::uintptr_t>(call.send.first_byte());
    const int error = share_words(segment, signature, plain ? address : 0, words);
    if (error != MPI_SUCCESS) return error;
    segment.phase = none_is_zero() ? kOutcomes : kGivenUp;
    if (segment.phase == kGivenUp) return std::nullopt;

    const std::size_t offset = segment.rank() * bytes;
    bool succeeded = true;
    for (int turn = 1; turn < segment.size() && succeeded; ++turn) {
      const int member = (segment.rank() + turn) % segment.size();
      succeeded = ch3::read_memory(segment.peer(member), words[member] + offset,
                                   {call.receive.at(member).first_byte(), bytes});
    }
    unpack(call.send.first_byte() + offset, call.receive.at(segment.rank()), {0, bytes});
    segment.learnt = succeeded ? 1 : 0;
  }
  // This round also keeps each send buffer until everyone has read it.
  if (share_words(segment, signature, segment.learnt, words) == kPaused) return kPaused;
  segment.may_read_memory = none_is_zero();
  if (!segment.may_read_memory) return std::nullopt;
  ++segment.single_copies;
  return MPI_SUCCESS;
}

}  // namespace

int barrier(CollectiveSegment& segment) {
  return exchange(segment, sign(Kind::barrier, 0), 1, 1, 0, kNothing, kNothing, kNothing);
}

int bcast(CollectiveSegment& segment, const Buffer& buffer, int root) {
  const std::size_t passed = segment.resume().passed;
  const Round first = segment.round() - passed;
  const Signature ours = sign(Kind::bcast, buffer.bytes());
  if (segment.rank() == root) {
    const Pieces pieces = Pieces::of(buffer.bytes(), CollectiveSegment::kMostRoom);
    for (std::size_t index = passed; index < pieces.count; ++index) {
      std::byte* const payload = segment.claim(first + index, pieces.each);
      if (payload == nullptr) return segment.pause(index, index);
      pack(buffer, pieces[index], payload);
      segment.post(first + index, ours);
      segment.pass(first + index);
    }
    return MPI_SUCCESS;
  }
  // The root's length decides the rounds, whatever this member expects.
  const Signature theirs = passed == 0 ? segment.await(root, first) : segment.learnt;
  if (theirs % (1U << kKindBits) != ours % (1U << kKindBits)) [[unlikely]] {
    if (theirs == kNoPost) return kPaused;
    segment.pass(first + kAhead);
    return kind_in(theirs) == kind_in(ours) ? kDeclined : mismatch(segment, root, theirs, ours);
  }
  const Pieces pieces = Pieces::of(bytes_in(theirs), CollectiveSegment::kMostRoom);
  const Pieces wanted{std::min(pieces.total, buffer.bytes()), pieces.each, pieces.count};
  for (std::size_t index = passed; index < pieces.count; ++index) {
    if (index != 0 && segment.await(root, first + index) == kNoPost) {
      segment.learnt = theirs;
      return segment.pause(index, 0);
    }
    unpack(segment.payload(root, first + index, pieces.each), buffer, wanted[index]);
    segment.pass_read(first + index, pieces.each);
  }
  return theirs == ours ? MPI_SUCCESS : mismatch(segment, root, theirs, ours);
}

int allgather(CollectiveSegment& segment, const Call& call) {
  const BlockLength block(segment, call);
  const Pieces pieces = Pieces::of(block.bytes, CollectiveSegment::kMostRoom);
  return block.or_else(exchange(
      segment, sign(Kind::allgather, block.bytes), pieces.count, kAhead, pieces.each,
      [&](std::size_t index, std::byte* payload) { pack(call.send, pieces[index], payload); },
      [&](std::size_t index) {
        if (!call.in_place) copy_own(call.send, call.receive.at(segment.rank()), pieces, index);
      },
      [&](std::size_t index, const auto& posts) {
        for (int member = 0; member < segment.size(); ++member) {
          if (member != segment.rank())
            unpack(posts(member), call.receive.at(member), pieces[index]);
        }
      }));
}

// A post has a piece for each of the others, in rank order.
int alltoall(CollectiveSegment& segment, const Call& call) {
  const BlockLength block(segment, call);
  if (single_copy_pays(segment.size(), block.bytes) && !call.in_place && segment.may_read_memory) {
    if (const auto error = by_single_copy(segment, call, block.bytes)) return block.or_else(*error);
  }
  const int self = segment.rank();
  const std::size_t others = segment.size() - 1;
  const Pieces pieces =
      Pieces::of(block.bytes, CollectiveSegment::kMostRoom / others / kLine * kLine);
  const auto place = [&](int writer, int reader) {
    return (reader < writer ? reader : reader - 1) * pieces.each;
  };
  return block.or_else(exchange(
      segment, sign(Kind::alltoall, block.bytes), pieces.count, kAhead, pieces.each * others,
      [&](std::size_t index, std::byte* payload) {
        for (int member = 0; member < segment.size(); ++member) {
          if (member != self)
            pack(call.send.at(member), pieces[index], payload + place(self, member));
        }
      },
      [&](std::size_t index) {
        if (!call.in_place) copy_own(call.send.at(self), call.receive.at(self), pieces, index);
      },
      [&](std::size_t index, const auto& posts) {
        for (int member = 0; member < segment.size(); ++member) {
          if (member == self) continue;
          unpack(posts(member) + place(member, self), call.receive.at(member), pieces[index]);
        }
      }));
}

}  // namespace tern::coll::shared
