#include "coll/shared/collectives.hpp"

#include "coll/executor.hpp"
#include "coll/shared/exchange.hpp"
#include "gpu/watch.hpp"

namespace tern::coll {

int shared::dispatch(Board& board, const Call& call) {
  switch (call.kind) {
    case Kind::barrier:
      return shared::barrier(board);
    case Kind::bcast:
      return shared::bcast(board, call.receive, call.root);
    case Kind::reduce:
      return shared::reduce(board, call);
    case Kind::allreduce:
      return shared::allreduce(board, call);
    case Kind::allgather:
      return shared::allgather(board, call);
    default:
      return shared::alltoall(board, call);
  }
}

int shared::mismatch(const Board& board, int member, Signature theirs, Signature ours) {
  if ((theirs ^ ours) == kDeclines) return kDeclined;
  const int rank = board.rank_in_comm(member);
  if (kind_in(theirs) != kind_in(ours)) return kind_mismatch(rank, kind_in(theirs), kind_in(ours));
  if (root_in(theirs) == root_in(ours)) {
    return length_mismatch(rank, bytes_in(theirs), bytes_in(ours));
  }
  return root_mismatch(rank, board.rank_in_comm(root_in(theirs)),
                       board.rank_in_comm(root_in(ours)));
}

int shared::run_unreported(Board& board, const Call& call) {
  const int error = gpu::may_be_in_use() ? run_near_gpu(board, call) : dispatch(board, call);
  board.end_call();
  return error;
}

}  // namespace tern::coll
