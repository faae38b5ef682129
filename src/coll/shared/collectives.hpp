// The blocking collectives that work directly in a group's shared memory.
//
// Members compare signatures before they read any data. If their lengths differ they get an error,
// and stay in step. A reduction is x0 op (x1 op (... op xp-1)), whatever its size or root.
#pragma once

#include "coll/call.hpp"
#include "coll/shared/areas.hpp"

namespace tern::coll {

class Board;

// The answer is the same on every member.
inline bool fits_board(const Call& call) noexcept {
  if (call.op == nullptr) return call.kind <= Kind::alltoall;
  const Datatype& type = *call.send.type;
  return call.kind <= Kind::allreduce && type.size > 0 && type.size <= Count{Area::kSlotBytes} &&
         call.op->kernel(type) != nullptr;
}

// What every member gets in place of an error code, if one has buffers that go better by messages.
constexpr int kDeclined = -1;
// The same, if all of them have, and on one GPU.
constexpr int kDeclinedOnOneGpu = -2;
inline bool is_declined(int error) noexcept { return error < 0; }

namespace shared {
int dispatch(Board& board, const Call& call);
[[gnu::noinline]] int run_near_gpu(Board& board, const Call& call);
int run_unreported(Board& board, const Call& call);
[[gnu::noinline]] int run_and_report(Board& board, const Call& call);
}  // namespace shared

// Gives an error code, unless it is_declined.
inline int run_on_board(Board& board, const Call& call) {
  if (ch3::tracking()) [[unlikely]] {
    return shared::run_and_report(board, call);
  }
  return shared::run_unreported(board, call);
}

}  // namespace tern::coll
