// Barrier, broadcast, allgather and all-to-all in shared memory.
#include <optional>

#include "coll/executor.hpp"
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
  BlockLength(const Board& board, const Call& call) noexcept
      : bytes(std::min(call.send.bytes(), call.receive.bytes())),
        error(call.send.bytes() != call.receive.bytes()
                  ? length_mismatch(board.rank_in_comm(board.rank()), call.send.bytes(),
                                    call.receive.bytes())
                  : MPI_SUCCESS) {}
  [[nodiscard]] int or_else(int other) const noexcept {
    return error != MPI_SUCCESS ? error : other;
  }

  std::size_t bytes;
  int error;
};

// Among more than two, the board's pieces are short and there are no shuttles, so for long blocks
// the kernel's single copy is quicker.
bool single_copy_pays(int members, std::size_t bytes) noexcept {
  return members > 2 && bytes >= Board::kMostRoom && bytes * (members - 1) >= 192 << 10;
}

// One round that gives every member's word to all. Gives an error code.
int share_words(Board& board, Signature signature, std::uint64_t own, std::uint64_t* words) {
  return exchange(
      board, signature, 1, 1, sizeof own,
      [&](std::size_t /*index*/, std::byte* payload) { std::memcpy(payload, &own, sizeof own); },
      kNothing,
      [&](std::size_t /*index*/, const auto& posts) {
        for (int member = 0; member < board.size(); ++member) {
          std::memcpy(&words[member], posts(member), sizeof own);
        }
      });
}

// An all-to-all in which each member reads the others' send buffers. Gives an error
// code, or on every member nothing if one of them could not do it.
[[gnu::noinline]] std::optional<int> by_single_copy(Board& board, const Call& call,
                                                    std::size_t bytes) {
  const Signature signature = sign(call.kind, bytes);
  const bool plain =
      call.send.contiguous() && call.receive.contiguous() && call.send.bytes() == bytes;
  std::uint64_t words[Grouping::kLargestGroup] = {};
  const auto none_is_zero = [&] { return std::count(words, words + board.size(), 0U) == 0; };

  const auto address = reinterpret_cast<std::uintptr_t>(call.send.first_byte());
  const int error = share_words(board, signature, plain ? address : 0, words);
  if (error != MPI_SUCCESS) return error;
  if (!none_is_zero()) return std::nullopt;

  const std::size_t offset = board.rank() * bytes;
  bool succeeded = true;
  for (int turn = 1; turn < board.size() && succeeded; ++turn) {
    const int member = (board.rank() + turn) % board.size();
    succeeded = ch3::read_memory(board.peer(member), words[member] + offset,
                                 {call.receive.at(member).first_byte(), bytes});
  }
  unpack(call.send.first_byte() + offset, call.receive.at(board.rank()), {0, bytes});
  // This round also keeps each send buffer until everyone has read it.
  share_words(board, signature, succeeded ? 1 : 0, words);
  board.may_read_memory = none_is_zero();
  if (!board.may_read_memory) return std::nullopt;
  ++board.single_copies;
  return MPI_SUCCESS;
}

}  // namespace

int barrier(Board& board) {
  return exchange(board, sign(Kind::barrier, 0), 1, 1, 0, kNothing, kNothing, kNothing);
}

int bcast(Board& board, const Buffer& buffer, int root) {
  const Round first = board.round();
  const Signature ours = sign(Kind::bcast, buffer.bytes());
  if (board.rank() == root) {
    const Pieces pieces = Pieces::of(buffer.bytes(), Board::kMostRoom);
    for (std::size_t index = 0; index < pieces.count; ++index) {
      pack(buffer, pieces[index], board.claim(first + index, pieces.each));
      board.post(first + index, ours);
      board.pass(first + index);
    }
    return MPI_SUCCESS;
  }
  // The root's length decides the rounds, whatever this member expects.
  const Signature theirs = board.await(root, first);
  if (theirs % (1U << kKindBits) != ours % (1U << kKindBits)) [[unlikely]] {
    board.pass(first + kAhead);
    return kind_in(theirs) == kind_in(ours) ? kDeclined : mismatch(board, root, theirs, ours);
  }
  const Pieces pieces = Pieces::of(bytes_in(theirs), Board::kMostRoom);
  const Pieces wanted{std::min(pieces.total, buffer.bytes()), pieces.each, pieces.count};
  for (std::size_t index = 0; index < pieces.count; ++index) {
    if (index != 0) board.await(root, first + index);
    unpack(board.payload(root, first + index, pieces.each), buffer, wanted[index]);
    board.pass_read(first + index, pieces.each);
  }
  return theirs == ours ? MPI_SUCCESS : mismatch(board, root, theirs, ours);
}

int allgather(Board& board, const Call& call) {
  const BlockLength block(board, call);
  const Pieces pieces = Pieces::of(block.bytes, Board::kMostRoom);
  return block.or_else(exchange(
      board, sign(Kind::allgather, block.bytes), pieces.count, kAhead, pieces.each,
      [&](std::size_t index, std::byte* payload) { pack(call.send, pieces[index], payload); },
      [&](std::size_t index) {
        if (!call.in_place) copy_own(call.send, call.receive.at(board.rank()), pieces, index);
      },
      [&](std::size_t index, const auto& posts) {
        for (int member = 0; member < board.size(); ++member) {
          if (member != board.rank()) unpack(posts(member), call.receive.at(member), pieces[index]);
        }
      }));
}

// A post has a piece for each of the others, in rank order.
int alltoall(Board& board, const Call& call) {
  const BlockLength block(board, call);
  if (single_copy_pays(board.size(), block.bytes) && !call.in_place && board.may_read_memory) {
    if (const auto error = by_single_copy(board, call, block.bytes)) return block.or_else(*error);
  }
  const int self = board.rank();
  const std::size_t others = board.size() - 1;
  const Pieces pieces = Pieces::of(block.bytes, Board::kMostRoom / others / kLine * kLine);
  const auto place = [&](int writer, int reader) {
    return (reader < writer ? reader : reader - 1) * pieces.each;
  };
  return block.or_else(exchange(
      board, sign(Kind::alltoall, block.bytes), pieces.count, kAhead, pieces.each * others,
      [&](std::size_t index, std::byte* payload) {
        for (int member = 0; member < board.size(); ++member) {
          if (member != self)
            pack(call.send.at(member), pieces[index], payload + place(self, member));
        }
      },
      [&](std::size_t index) {
        if (!call.in_place) copy_own(call.send.at(self), call.receive.at(self), pieces, index);
      },
      [&](std::size_t index, const auto& posts) {
        for (int member = 0; member < board.size(); ++member) {
          if (member == self) continue;
          unpack(posts(member) + place(member, self), call.receive.at(member), pieces[index]);
        }
      }));
}

}  // namespace tern::coll::shared
