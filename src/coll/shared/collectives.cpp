#include "coll/shared/collectives.hpp"

#include <algorithm>
#include <cstring>

#include "coll/executor.hpp"
#include "coll/shared/board.hpp"
#include "datatype/cursor.hpp"

namespace tern::coll {

namespace {

constexpr int kKindBits = 8;
constexpr std::size_t kLine = 64;
// Rounds that a member posts before it reads the first of them.
constexpr Round kAhead = Board::kLeastDepth / 2;

Signature sign(Kind kind, std::size_t bytes) noexcept {
  return bytes << kKindBits | (static_cast<Signature>(kind) + 1);
}
std::size_t bytes_in(Signature signature) noexcept { return signature >> kKindBits; }
std::size_t kind_in(Signature signature) noexcept { return signature % (1U << kKindBits) - 1; }

[[gnu::cold]] int mismatch(const Board& board, int member, Signature theirs, Signature ours) {
  const int rank = board.rank_in_comm(member);
  if (kind_in(theirs) == kind_in(ours)) {
    return length_mismatch(rank, bytes_in(theirs), bytes_in(ours));
  }
  static constexpr const char* kNames[] = {"a barrier",    "a broadcast",  "a reduce",
                                           "an allreduce", "an allgather", "an all-to-all"};
  return record_error(MPI_ERR_OTHER,
                      fmt::format("rank {} is in {} while this rank is in {}; every rank must call "
                                  "a communicator's collectives in the same order",
                                  rank, kNames[kind_in(theirs)], kNames[kind_in(ours)]));
}

// Waits for every other member's post. Gives an error code if one has another signature.
int await_all(Board& board, Round round, Signature ours) {
  int error = MPI_SUCCESS;
  for (int member = 0; member < board.size(); ++member) {
    if (member == board.rank()) continue;
    const Signature theirs = board.await(member, round);
    if (theirs != ours && error == MPI_SUCCESS) [[unlikely]] {
      error = mismatch(board, member, theirs, ours);
    }
  }
  return error;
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
    constexpr std::size_t kShortest = 4096;
    if (total <= std::min(longest, kShortest)) return {total, total, 1};
    const std::size_t wanted = std::min(longest, std::max(kShortest, std::bit_floor(total / 4)));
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

// The payloads of one round, by member.
class Posts {
 public:
  Posts(const Board& board, Round round, std::size_t room) noexcept
      : board_(board), round_(round), room_(room) {}
  const std::byte* operator()(int member) const noexcept {
    return board_.payload(member, round_, room_);
  }

 private:
  const Board& board_;
  Round round_;
  std::size_t room_;
};

// Rounds in which everyone posts and reads everyone. For each it calls write(index, payload); then
// meanwhile(index, payload), for work that needs no one else; and then read(index, posts).
template <class Write, class Meanwhile, class Read>
int exchange(Board& board, Signature signature, std::size_t rounds, Round ahead, std::size_t room,
             const Write& write, const Meanwhile& meanwhile, const Read& read) {
  const Round first = board.round();
  int error = MPI_SUCCESS;
  if (board.size() == 2 && rounds == 1 && room <= Board::kNoteBytes) {
    // The line is the other's to take at any time, so this member's own copy stays here.
    alignas(8) std::byte own[Board::kNoteBytes] = {};
    write(0, own);
    meanwhile(0, own);
    std::memcpy(board.own_note().payload, own, sizeof own);
    const Board::Reply reply = board.swap_notes(signature);
    if (reply.signature == signature) [[likely]] {
      read(0, [&](int member) { return member == board.rank() ? own : reply.payload; });
      board.know_all_passed(first - 1);
      board.pass(first);
      return MPI_SUCCESS;
    }
    error = mismatch(board, 1 - board.rank(), reply.signature, signature);
  }
  for (std::size_t index = 0, posted = 0; index < rounds && error == MPI_SUCCESS; ++index) {
    for (; posted < std::min(rounds, index + ahead); ++posted) {
      std::byte* payload = board.claim(first + posted, room);
      write(posted, payload);
      board.post(first + posted, signature);
      meanwhile(posted, payload);
    }
    error = await_all(board, first + index, signature);
    if (error != MPI_SUCCESS) break;
    board.know_all_passed(first + std::max(index + 1, ahead) - ahead - 1);
    read(index, Posts(board, first + index, room));
    board.pass(first + index);
  }
  // Everyone has seen the mismatch in the first round, but each may have posted further.
  if (error != MPI_SUCCESS) board.pass(first + kAhead);
  return error;
}

constexpr auto kNothing = [](const auto&... /*arguments*/) {};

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

class Reduction {
 public:
  Reduction(Board& board, const Call& call) noexcept
      : board_(board),
        kernel_(call.op->kernel(*call.send.type)),
        in_(call.send.first_byte()),
        out_(call.receive.first_byte()),
        bytes_(call.send.bytes()),
        unit_(call.send.type->size),
        signature_(sign(call.kind, bytes_)) {}

  int to_all() { return slicing_pays() ? by_slices(true) : everywhere(); }
  int to_root(int root);

 private:
  // Slicing takes a second round, and saves each member from reading everything.
  [[nodiscard]] bool slicing_pays() const noexcept {
    return board_.size() > 2 && bytes_ * (board_.size() - 2) > 8192;
  }

  // `out` may be the operand of one of the last two members only.
  template <class Operands>
  void fold(const Operands& operand, std::byte* out, std::size_t length) const noexcept {
    const std::byte* right = operand(board_.size() - 1);
    for (int member = board_.size() - 2; member >= 0; --member) {
      kernel_(operand(member), right, out, length);
      right = out;
    }
  }

  // This member's operand comes from its input, unless the fold would overwrite that too early.
  template <class Operands>
  void fold_posts(const Operands& posts, Piece piece) const noexcept {
    const bool input_lasts = in_ != out_ || board_.size() == 2;
    fold(
        [&](int member) {
          return member == board_.rank() && input_lasts ? in_ + piece.start : posts(member);
        },
        out_ + piece.start, piece.length);
  }

  void write(Piece piece, std::byte* payload) const noexcept {
    if (piece.length != 0) std::memcpy(payload, in_ + piece.start, piece.length);
  }

  int everywhere();
  int by_slices(bool wants_result);

  Board& board_;
  Kernel kernel_;
  const std::byte* in_;
  std::byte* out_;
  std::size_t bytes_;
  std::size_t unit_;
  Signature signature_;
};

int Reduction::everywhere() {
  const Pieces pieces = Pieces::of(bytes_, Board::kMostRoom, unit_);
  return exchange(
      board_, signature_, pieces.count, kAhead, pieces.each,
      [&](std::size_t index, std::byte* payload) { write(pieces[index], payload); }, kNothing,
      [&](std::size_t index, const auto& posts) { fold_posts(posts, pieces[index]); });
}

// The vector is cut into stripes of one slice for each member. A post has a place for each member:
// at the others' it holds the operands of stripe i, and at its own the result of stripe i - ahead.
int Reduction::by_slices(bool wants_result) {
  const int self = board_.rank();
  const std::size_t members = board_.size();
  const std::size_t grain = kLine % unit_ == 0 ? kLine : unit_;
  const std::size_t share = (bytes_ + members * grain - 1) / (members * grain) * grain;
  const std::size_t each = std::min(share, Board::kMostRoom / members / grain * grain);
  const Pieces slices{bytes_, each, (bytes_ + each - 1) / each};
  const std::size_t stripes = (slices.count + members - 1) / members;
  const Round ahead = std::min<Round>(kAhead, stripes);
  const Round first = board_.round();
  const std::size_t room = each * members;

  const auto reduce_stripe = [&](std::size_t stripe, const auto& posts) {
    const Piece slice = slices[stripe * members + self];
    std::byte* result = board_.claim(first + stripe + ahead, room) + self * each;
    fold(
        [&](int member) {
          return member == self ? in_ + slice.start : posts(member) + self * each;
        },
        result, slice.length);
    if (wants_result) std::memcpy(out_ + slice.start, result, slice.length);
  };
  return exchange(
      board_, signature_, stripes + ahead, ahead, room,
      [&](std::size_t stripe, std::byte* payload) {
        for (int member = 0; member < board_.size(); ++member) {
          if (member != self) write(slices[stripe * members + member], payload + member * each);
        }
      },
      kNothing,
      [&](std::size_t index, const auto& posts) {
        if (index < stripes) reduce_stripe(index, posts);
        if (index < ahead || !wants_result) return;
        for (int member = 0; member < board_.size(); ++member) {
          if (member == self) continue;
          const Piece slice = slices[(index - ahead) * members + member];
          std::memcpy(out_ + slice.start, posts(member) + member * each, slice.length);
        }
      });
}

// Members of a short reduce do not wait, so they cannot learn of a mismatch. To keep everyone in
// step, a long one therefore starts with a round of signatures alone, and so does the root.
int Reduction::to_root(int root) {
  const bool is_root = board_.rank() == root;
  const Pieces pieces = Pieces::of(bytes_, Board::kMostRoom, unit_);
  if (pieces.count > 1) {
    const Round round = board_.round();
    board_.claim(round, 0);
    board_.post(round, signature_);
    const int error = await_all(board_, round, signature_);
    board_.pass(round);
    if (error != MPI_SUCCESS) return error;
    if (slicing_pays()) return by_slices(is_root);
  }
  int error = MPI_SUCCESS;
  for (std::size_t index = 0; index < pieces.count; ++index) {
    const Round round = board_.round();
    std::byte* payload = board_.claim(round, pieces.each);
    if (!is_root || (in_ == out_ && board_.size() > 2)) write(pieces[index], payload);
    board_.post(round, signature_);
    if (is_root) {
      error = await_all(board_, round, signature_);
      if (error == MPI_SUCCESS) fold_posts(Posts(board_, round, pieces.each), pieces[index]);
    }
    board_.pass(round);
  }
  return error;
}

int dispatch(Board& board, const Call& call) {
  switch (call.kind) {
    case Kind::barrier:
      return barrier(board);
    case Kind::bcast:
      return bcast(board, call.receive, call.root);
    case Kind::reduce:
      return Reduction(board, call).to_root(call.root);
    case Kind::allreduce:
      return Reduction(board, call).to_all();
    case Kind::allgather:
      return allgather(board, call);
    default:
      return alltoall(board, call);
  }
}

}  // namespace

int run_on_board(Board& board, const Call& call) {
  const int error = dispatch(board, call);
  board.end_call();
  return error;
}

}  // namespace tern::coll
