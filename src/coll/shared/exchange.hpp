// What the shared-memory collectives are made of: signatures, pieces, and the pipeline of rounds.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>

#include "coll/call.hpp"
#include "coll/shared/board.hpp"
#include "coll/shared/collectives.hpp"

namespace tern::coll::shared {

// Each gives an error code.
int barrier(Board& board);
int bcast(Board& board, const Buffer& buffer, int root);
int allgather(Board& board, const Call& call);
int alltoall(Board& board, const Call& call);
int reduce(Board& board, const Call& call);
int allreduce(Board& board, const Call& call);

// The bytes that one member takes from another in that reduction, if it takes any.
std::optional<std::size_t> reduced_between(const Board& board, const Call& call, int writer,
                                           int reader) noexcept;

constexpr int kKindBits = 8;
// The highest of those bits marks the post of a member which declines the board.
constexpr Signature kDeclines = 1U << (kKindBits - 1);
// The others hold the kind, and above it the root of a reduce.
constexpr int kRootShift = 3;
static_assert(Grouping::kLargestGroup << kRootShift <= kDeclines);
// Rounds that a member posts before it reads the first of them.
constexpr Round kAhead = Board::kLeastDepth / 2;

inline Signature sign(Kind kind, std::size_t bytes, int root = 0) noexcept {
  return bytes << kKindBits | static_cast<Signature>(root) << kRootShift |
         (static_cast<Signature>(kind) + 1);
}
inline std::size_t bytes_in(Signature signature) noexcept { return signature >> kKindBits; }
inline Kind kind_in(Signature signature) noexcept {
  return static_cast<Kind>(signature % (1U << kRootShift) - 1);
}
inline int root_in(Signature signature) noexcept {
  return static_cast<int>(signature % kDeclines >> kRootShift);
}

// The error code for a member whose signature is not this one's.
[[gnu::cold]] int mismatch(const Board& board, int member, Signature theirs, Signature ours);

// Waits for every other member's post. Gives an error code if one has another signature.
inline int await_all(Board& board, Round round, Signature ours) {
  int error = MPI_SUCCESS;
  for (int member = 0; member < board.size(); ++member) {
    if (member == board.rank()) continue;
    const Signature theirs = board.await(member, round);
    if (theirs != ours && (error == MPI_SUCCESS || error == kDeclined)) [[unlikely]] {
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
// meanwhile(index), for work that needs no one else; and then read(index, posts).
template <class Write, class Meanwhile, class Read>
int exchange(Board& board, Signature signature, std::size_t rounds, Round ahead, std::size_t room,
             const Write& write, const Meanwhile& meanwhile, const Read& read) {
  const Round first = board.round();
  int error = MPI_SUCCESS;
  if (board.size() == 2 && bytes_in(signature) <= Board::kNoteBytes) {
    // The line is the other's to take at any time, so this member's own copy stays here.
    alignas(8) std::byte own[Board::kNoteBytes] = {};
    write(0, own);
    meanwhile(0);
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
      write(posted, board.claim(first + posted, room));
      board.post(first + posted, signature);
      meanwhile(posted);
    }
    error = await_all(board, first + index, signature);
    if (error != MPI_SUCCESS) break;
    board.know_all_passed(first + std::max(index + 1, ahead) - ahead - 1);
    read(index, Posts(board, first + index, room));
    board.pass_read(first + index, room);
  }
  // Everyone has seen the mismatch in the first round, but each may have posted further.
  if (error != MPI_SUCCESS) board.pass(first + kAhead);
  return error;
}

constexpr auto kNothing = [](const auto&... /*arguments*/) {};

}  // namespace tern::coll::shared
