#include "coll/inter.hpp"

#include "coll/algorithms/patterns.hpp"
#include "coll/selection.hpp"

namespace tern::coll {

namespace {

struct Between {
  [[nodiscard]] bool leads() const noexcept { return local.rank == 0; }
  [[nodiscard]] Buffer scratch_on_leader(const Buffer& model) const {
    return leads() ? local.steps.scratch(model.count, *model.type) : model;
  }

  void share(const Buffer& buffer) const { perform(local, {Kind::bcast, no_buffer(), buffer}); }
  // The local group's total, which only its leader has.
  [[nodiscard]] Buffer total() const {
    const Buffer result = scratch_on_leader(call.send);
    perform(local, {Kind::reduce, call.send, result, 0, call.op});
    return result;
  }

  // The local group's blocks, packed, which only its leader has room for.
  [[nodiscard]] Buffer room_for_all(const Buffer& block) const {
    return local.steps.scratch_bytes(leads() ? block.bytes() * local.size : 0);
  }
  [[nodiscard]] Buffer gathered() const {
    const Buffer all = room_for_all(call.send);
    perform(local, {Kind::gather, call.send, Buffer::of_bytes(all.base, call.send.bytes())});
    return all;
  }
  [[nodiscard]] bool gathers() const noexcept {
    return call.kind == Kind::gather || call.kind == Kind::gatherv;
  }

  void as_root() const;
  void opposite_root() const;
  void allgather() const;
  void reduce_scatter() const;

  const Team& local;
  const Team& remote;
  const Call& call;
};

// The blocks of a gather or scatter go through the other group's leader where that group, on its
// own, would use a tree.
void Between::as_root() const {
  if (call.kind == Kind::bcast) return remote.send(call.receive, 0);
  if (call.kind == Kind::reduce) return remote.receive(call.receive, 0);
  const Blocks& blocks = gathers() ? call.receive : call.send;
  if (chooses_tree(call.kind, remote.size, blocks.bytes())) {
    const Buffer all = run_of(blocks, 0, remote.size);
    return gathers() ? remote.receive(all, 0) : remote.send(all, 0);
  }
  for_distances(remote, remote.size, 0, [&](int member, int /*opposite*/) {
    if (gathers()) return remote.receive(blocks.at(member), member);
    remote.send(blocks.at(member), member);
  });
}

void Between::opposite_root() const {
  if (call.kind == Kind::bcast) {
    if (leads()) remote.receive_now(call.receive, call.root);
    share(call.receive);
  } else if (call.kind == Kind::reduce) {
    const Buffer result = total();
    if (leads()) remote.send(result, call.root);
  } else if (gathers()) {
    if (!chooses_tree(call.kind, local.size, call.send.bytes())) {
      return remote.send(call.send, call.root);
    }
    const Buffer all = gathered();
    if (leads()) remote.send(all, call.root);
  } else {
    if (!chooses_tree(call.kind, local.size, call.receive.bytes())) {
      return remote.receive(call.receive, call.root);
    }
    const Buffer all = room_for_all(call.receive);
    if (leads()) remote.receive_now(all, call.root);
    perform(local, {Kind::scatter, Buffer::of_bytes(all.base, call.receive.bytes()), call.receive});
  }
}

// A barrier is an allgather of nothing.
void Between::allgather() const {
  const Gathering gathering(local, call.receive, remote.size);
  const Slices& slices = gathering.slices();
  if (call.kind == Kind::allgatherv) {
    // Only the other group knows the counts of this one.
    remote.send(call.send, 0);
    if (leads()) {
      for_distances(remote, remote.size, 0, [&](int member, int /*opposite*/) {
        remote.receive(slices.at(member), member);
      });
    }
    remote.await();
  } else {
    const Buffer ours = gathered();
    if (leads()) remote.exchange(ours, 0, slices.whole, 0);
  }
  share(slices.whole);
  gathering.deliver();
}

void Between::reduce_scatter() const {
  const Buffer ours = total();
  const Buffer theirs = scratch_on_leader(call.send);
  if (leads()) remote.exchange(ours, 0, theirs, 0);
  const Tree tree(local, 0);
  const Slices slices = Slices::counted_as(local.steps, call.receive, local.size, theirs.base);
  scatter_down(local, tree, for_subtree(local, tree, slices),
               part(call.receive, 0, call.receive.count_at(local.rank)));
}

}  // namespace

void perform_between(const Team& local, const Team& remote, const Call& call) {
  const Between between{local, remote, call};
  switch (call.kind) {
    case Kind::barrier:
    case Kind::allgather:
    case Kind::allgatherv:
      between.allgather();
      break;
    case Kind::alltoall:
    case Kind::alltoallv:
      exchange_blocks(remote, std::max(local.size, remote.size), 0, call);
      break;
    case Kind::allreduce: {
      const Buffer ours = between.total();
      if (between.leads()) remote.exchange(ours, 0, call.receive, 0);
      between.share(call.receive);
      break;
    }
    case Kind::reduce_scatter:
      between.reduce_scatter();
      break;
    default:
      if (call.root == MPI_ROOT) {
        between.as_root();
      } else if (call.root != MPI_PROC_NULL) {
        between.opposite_root();
      }
  }
  local.await();
}

}  // namespace tern::coll
