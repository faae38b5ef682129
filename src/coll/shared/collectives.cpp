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
  if (theirs == (ours | kFromRoot)) {
    return record_error(MPI_ERR_ROOT,
                        fmt::format("rank {} also takes itself for the root of this reduce; every "
                                    "rank must give the same root",
                                    rank));
  }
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

int shared::run_unreported(Board& board, const Call& call) {
  const int error = gpu::may_be_in_use() ? run_near_gpu(board, call) : dispatch(board, call);
  board.end_call();
  return error;
}

}  // namespace tern::coll
