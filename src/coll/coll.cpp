#include "coll/coll.hpp"

#include <numeric>
#include <vector>

#include "coll/call.hpp"

namespace tern::coll {

namespace {

void run_once(Comm& comm, Call call) { run(comm, call); }

class RaggedBlocks {
 public:
  explicit RaggedBlocks(const Ragged& ragged)
      : starts_(ragged.counts.size()),
        varying_{Integers(ragged.counts.data()), Integers(starts_.data())},
        first_(ragged.base, 0, *ragged.type) {
    std::exclusive_scan(ragged.counts.begin(), ragged.counts.end(), starts_.begin(), Count{0});
  }

  [[nodiscard]] Blocks blocks() const noexcept { return {first_, &varying_}; }

 private:
  std::vector<Count> starts_;
  Varying varying_;
  Buffer first_;
};

}  // namespace

void barrier(Comm& comm) { run_once(comm, {Kind::barrier}); }

void broadcast(Comm& comm, const Buffer& buffer, int root) {
  run_once(comm, {Kind::bcast, no_buffer(), buffer, root});
}

void gather(Comm& comm, const Buffer& send, const Buffer& receive, int root) {
  run_once(comm, {Kind::gather, send, receive, root});
}

void allgather(Comm& comm, const Buffer& send, const Buffer& receive) {
  run_once(comm, {Kind::allgather, send, receive});
}

void alltoall(Comm& comm, const Buffer& send, const Buffer& receive) {
  run_once(comm, {Kind::alltoall, send, receive});
}

void allreduce(Comm& comm, const void* send, const Buffer& receive, const Op& op) {
  run_once(comm, {Kind::allreduce, Buffer(send, receive.count, *receive.type), receive, 0, &op});
}

void gatherv(Comm& comm, const Buffer& send, const Ragged& receive, int root) {
  run_once(comm, {Kind::gatherv, send, RaggedBlocks(receive).blocks(), root});
}

void allgatherv(Comm& comm, const Buffer& send, const Ragged& receive) {
  run_once(comm, {Kind::allgatherv, send, RaggedBlocks(receive).blocks()});
}

void alltoallv(Comm& comm, const Ragged& send, const Ragged& receive) {
  run_once(comm, {Kind::alltoallv, RaggedBlocks(send).blocks(), RaggedBlocks(receive).blocks()});
}

}  // namespace tern::coll
