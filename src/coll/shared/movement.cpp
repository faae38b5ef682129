// Barrier, broadcast, allgather and all-to-all in shared memory.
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
    std::memcpy(to, from.first_byte() + piece.start, piece.length);
  } else {
    cursor_at(from, piece.start).pack(to, piece.length);
  }
}

void unpack(const std::byte* from, const Buffer& to, Piece piece) {
  if (piece.length == 0) return;
  if (to.contiguous()) [[likely]] {
    std::memcpy(to.first_byte() + piece.start, from, piece.length);
  } else {
    cursor_at(to, piece.start).unpack(from, piece.length);
  }
}

// Of an allgather or all-to-all: a block is cut to the shorter of its two descriptions.
struct BlockLength {
  BlockLength(const Board& board, const Call& call) noexcept
      : bytes(std::min(call.send.bytes(), call.receive.bytes())),
        error(call.send.bytes() > bytes
                  ? length_mismatch(board.rank_in_comm(board.rank()), call.send.bytes(), bytes)
                  : MPI_SUCCESS) {}
  [[nodiscard]] int or_else(int other) const noexcept {
    return error != MPI_SUCCESS ? error : other;
  }

  std::size_t bytes;
  int error;
};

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
  if (kind_in(theirs) != kind_in(ours)) [[unlikely]] {
    board.pass(first + kAhead);
    return mismatch(board, root, theirs, ours);
  }
  const Pieces pieces = Pieces::of(bytes_in(theirs), Board::kMostRoom);
  const Pieces wanted{std::min(pieces.total, buffer.bytes()), pieces.each, pieces.count};
  for (std::size_t index = 0; index < pieces.count; ++index) {
    if (index != 0) board.await(root, first + index);
    unpack(board.payload(root, first + index, pieces.each), buffer, wanted[index]);
    board.pass(first + index);
  }
  return theirs == ours ? MPI_SUCCESS : mismatch(board, root, theirs, ours);
}

int allgather(Board& board, const Call& call) {
  const BlockLength block(board, call);
  const Pieces pieces = Pieces::of(block.bytes, Board::kMostRoom);
  return block.or_else(exchange(
      board, sign(Kind::allgather, block.bytes), pieces.count, kAhead, pieces.each,
      [&](std::size_t index, std::byte* payload) { pack(call.send, pieces[index], payload); },
      [&](std::size_t index, const std::byte* payload) {
        if (call.in_place) return;
        const Piece piece = pieces[index];
        unpack(call.send.contiguous() ? call.send.first_byte() + piece.start : payload,
               call.receive.at(board.rank()), piece);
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
      [&](std::size_t index, const std::byte* /*payload*/) {
        if (call.in_place) return;
        const Buffer own = call.send.at(self);
        if (own.contiguous()) {
          unpack(own.first_byte() + pieces[index].start, call.receive.at(self), pieces[index]);
        } else if (index == 0) {
          copy_buffer(own, call.receive.at(self), block.bytes);
        }
      },
      [&](std::size_t index, const auto& posts) {
        for (int member = 0; member < board.size(); ++member) {
          if (member == self) continue;
          unpack(posts(member) + place(member, self), call.receive.at(member), pieces[index]);
        }
      }));
}

}  // namespace tern::coll::shared
